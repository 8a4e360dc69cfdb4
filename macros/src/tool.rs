//! One tool's module: its public `Arguments`, `Row` and `call`.
//!
//! The traits are written out here, because deriving them would make each rebuild several times slower.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;
use tallygate_compiler::CheckedTool;
use tallygate_spec::{Accuracy, Assumptions, Column, Param, Scalar, Tool};

use crate::project::json;
use crate::statement;

pub(crate) fn expand(tool: &CheckedTool, assumptions: &Assumptions) -> TokenStream {
    let spec = tool.spec();
    let (arguments, row, run) = (arguments(spec), row(spec), statement::expand(tool));
    let (name, spec_json, assumptions) = (&spec.name, json(spec), json(assumptions));
    let fields = spec.columns.iter().map(|column| ident(&column.field));
    let names = spec.columns.iter().map(|column| &column.name);
    quote! {
        use ::tallygate::generated::*;

        #arguments
        #row
        #run

        /// Calls the tool as an assistant would, with the same checks, guards, masks and audit line.
        pub fn call(client: &Client, arguments: &Arguments) -> impl ::core::future::Future<Output = AnyResult<Answer<Row>>> + Send {
            client.call(#name, arguments, |members| Ok(Row { #(#fields: members.get(#names)?,)* }))
        }

        pub(super) const REGISTRATION: Registration = Registration {
            spec: #spec_json,
            assumptions: #assumptions,
            statement: run,
            row_schema: Row::json_schema,
        };
    }
}

fn arguments(tool: &Tool) -> TokenStream {
    let fields = Vec::from_iter(tool.params.iter().map(|param| ident(&param.field)));
    let docs = tool
        .params
        .iter()
        .map(|own| documented(&own.name, &own.description));
    let types = tool.params.iter().map(argument_type);
    let serialize = serialize(
        "Arguments",
        tool.params.iter().map(|param| &param.name),
        &fields,
    );
    let schema_name = format!("{}.Arguments", tool.name);
    quote! {
        /// The tool's arguments. `None` leaves one out.
        pub struct Arguments { #(#[doc = #docs] pub #fields: #types,)* }

        #serialize

        impl JsonSchema for Arguments {
            fn schema_name() -> Name { #schema_name.into() }
            fn json_schema(_: &mut SchemaGenerator) -> Schema { arguments_schema(&super::PROJECT, &REGISTRATION) }
        }
    }
}

fn row(tool: &Tool) -> TokenStream {
    let fields = Vec::from_iter(tool.columns.iter().map(|column| ident(&column.field)));
    let names = Vec::from_iter(tool.columns.iter().map(|column| &column.name));
    let descriptions = tool.columns.iter().map(|column| &column.description);
    let docs = tool
        .columns
        .iter()
        .map(|own| documented(&own.name, &own.description));
    let types = Vec::from_iter(tool.columns.iter().map(column_type));
    let serialize = serialize("Row", names.iter().copied(), &fields);
    let schema_name = format!("{}.Row", tool.name);
    quote! {
        /// A row of the result. Any field may be `None`: through an outer join, an empty aggregate or a guard.
        #[derive(Debug)]
        pub struct Row { #(#[doc = #docs] pub #fields: Option<#types>,)* }

        #serialize

        impl JsonSchema for Row {
            fn schema_name() -> Name { #schema_name.into() }
            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                row_schema(generator, &[#((#names, #descriptions, <#types>::json_schema)),*])
            }
        }
    }
}

fn serialize<'a>(
    name: &str,
    keys: impl Iterator<Item = &'a String>,
    fields: &[Ident],
) -> TokenStream {
    let (ty, count) = (ident(name), fields.len());
    quote! {
        impl Serialize for #ty {
            #[allow(unused_mut)]
            fn serialize<S: Serializer>(&self, serializer: S) -> ::core::result::Result<S::Ok, S::Error> {
                let mut object = serializer.serialize_struct(#name, #count)?;
                #(object.serialize_field(#keys, &self.#fields)?;)*
                object.end()
            }
        }
    }
}

fn documented(name: &str, description: &str) -> String {
    match description {
        "" => format!("`{name}`."),
        _ => description.to_owned(),
    }
}

fn column_type(column: &Column) -> TokenStream {
    // Each kind has the name of its type.
    let kind = format_ident!("{}", format!("{:?}", column.kind()));
    let value = match column.is_array() {
        true => quote!(types::Array<types::#kind>),
        false => quote!(types::#kind),
    };
    match column.accuracy {
        Accuracy::Exact => value,
        Accuracy::Margin => quote!(types::Approximate<#value>),
        Accuracy::Derived => quote!(types::Derived<#value>),
    }
}

fn argument_type(param: &Param) -> TokenStream {
    let mut ty = match param.ty.scalar {
        Scalar::Float4 | Scalar::Float8 => quote!(types::Float),
        Scalar::Numeric => quote!(types::Decimal),
        Scalar::Date => quote!(types::Date),
        Scalar::Timestamp => quote!(types::Timestamp),
        Scalar::Timestamptz => quote!(types::Timestamptz),
        Scalar::Interval => quote!(types::Interval),
        _ => statement::bound_type(param),
    };
    if param.ty.array {
        ty = quote!(Vec<#ty>);
    }
    match param.is_required() {
        true => ty,
        false => quote!(Option<#ty>),
    }
}

/// The compiler has made each field's name one that Rust takes.
pub(crate) fn ident(name: &str) -> Ident {
    Ident::new(name, proc_macro2::Span::call_site())
}
