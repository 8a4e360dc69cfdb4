//! The module `tools`, with a module for each tool and the `PROJECT` that registers them.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde::Serialize;
use syn::Ident;
use tallygate_compiler::{Compiled, Extent, settings_sql};
use tallygate_spec::{Assumptions, Limits};

use crate::tool;

pub(crate) fn expand(compiled: &Compiled, assumptions: &[Assumptions]) -> TokenStream {
    let specs = || compiled.tools.iter().map(|tool| tool.spec());
    let modules = Vec::from_iter(specs().map(|spec| module(&spec.name, compiled)));
    let descriptions = specs().map(|spec| &spec.description);
    let bodies =
        (compiled.tools.iter().zip(assumptions)).map(|(tool, own)| tool::expand(tool, own));
    let (session, schema) = (json(&compiled.session), json(&compiled.schema));
    let settings = |extent| settings_sql(&compiled.session, Some(Limits::of(specs())), extent);
    let connect = settings(Extent::OwnProcess);
    // At a stricter level, the drift check would see the catalog as it was before the statement.
    let begin = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY;\n{}",
        settings(Extent::Transaction)
    );
    quote! {
        /// The tools in `queries/`.
        #[allow(dead_code, non_snake_case)]
        pub mod tools {
            #(#[doc = #descriptions] pub mod #modules { #bodies })*

            /// All of them, for a gateway or a `tallygate::Client`.
            pub static PROJECT: ::tallygate::generated::Project = ::tallygate::generated::Project {
                name: ::core::env!("CARGO_PKG_NAME"),
                version: ::core::env!("CARGO_PKG_VERSION"),
                session: #session,
                session_sql: ::tallygate::generated::SessionSql { connect: #connect, begin: #begin },
                schema: #schema,
                tools: &[#(self::#modules::REGISTRATION),*],
            };
        }
    }
}

/// The tool's name, unless Rust does not take it. A tool called `type` gets `tool_type`.
fn module(name: &str, compiled: &Compiled) -> Ident {
    // syn does not know the newest keyword.
    let own = syn::parse_str(name).ok().filter(|_| name != "gen");
    own.unwrap_or_else(|| {
        let mut other = format!("tool_{name}");
        while compiled.tools.iter().any(|tool| tool.spec().name == other) {
            other.push('_');
        }
        format_ident!("{other}")
    })
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a spec's maps all have string keys")
}
