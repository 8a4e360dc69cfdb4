//! A project's `main`, and the registration of each tool.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde::Serialize;
use tallygate_compiler::Compiled;
use tallygate_spec::Assumptions;

use crate::tool;

pub(crate) fn expand(compiled: &Compiled, assumptions: &[Assumptions]) -> TokenStream {
    // With a prefix, since a tool may be called `self` or `type`.
    let modules: Vec<_> = compiled
        .tools
        .iter()
        .map(|tool| format_ident!("tool_{}", tool.spec().name))
        .collect();
    let bodies = compiled
        .tools
        .iter()
        .map(|tool| tool::expand(tool.spec(), tool.sql()));
    let specs = compiled.tools.iter().map(|tool| json(tool.spec()));
    let assumptions = assumptions.iter().map(json);
    let (session, schema) = (json(&compiled.session), json(&compiled.schema));
    quote! {
        #[allow(non_snake_case)]
        mod tools {
            #(pub mod #modules { #bodies })*
        }

        #[global_allocator]
        static ALLOCATOR: ::tallygate::generated::MiMalloc = ::tallygate::generated::MiMalloc;

        fn main() -> ::std::process::ExitCode {
            use ::tallygate::generated;

            static PROJECT: generated::Project = generated::Project {
                name: ::core::env!("CARGO_PKG_NAME"),
                version: ::core::env!("CARGO_PKG_VERSION"),
                session: #session,
                schema: #schema,
                tools: &[#(generated::Registration { spec: #specs, assumptions: #assumptions, statement: tools::#modules::run }),*],
            };
            generated::main(&PROJECT)
        }
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a spec's maps all have string keys")
}
