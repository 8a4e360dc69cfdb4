//! One tool's module: its arguments, its row, and the function that runs its statement.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use tallygate_spec::{Column, Param, Tool, Wire};

pub(crate) fn expand(tool: &Tool, sql: &str) -> TokenStream {
    let params: Vec<_> = tool
        .params
        .iter()
        .map(|param| ident(&param.field))
        .collect();
    let (param_types, mut binds): (Vec<_>, Vec<_>) = tool.params.iter().map(argument).unzip();
    let indexes = 0..params.len();
    binds.extend(tool.reads_catalog.then(|| quote!(binds.tables)));

    let columns = (tool.columns.iter()).map(|column| (ident(&column.field), column_type(column)));
    let margins = tool.columns.iter().filter_map(Column::margin_field);
    let margins = margins.map(|field| (ident(&field), quote!(String)));
    let (columns, column_types): (Vec<_>, Vec<_>) = columns.chain(margins).unzip();
    let guards = ident(Tool::GUARDS_FIELD);
    let (guards_field, status) = if tool.guards.is_empty() {
        (quote!(), quote!(None))
    } else {
        (quote!(#guards: Option<Vec<i64>>), quote!(row.#guards))
    };

    quote! {
        use ::tallygate::generated::*;

        struct Arguments { #(#params: #param_types,)* }

        struct Row { #(#columns: Option<#column_types>,)* #guards_field }

        #[allow(unused_variables)]
        pub fn run<'a>(conn: &'a mut PgConnection, binds: Binds<'_>, encoder: &'a mut Encoder<'_>) -> Result<Rows<'a>> {
            let arguments = Arguments { #(#params: binds.get(#indexes)?,)* };
            Ok(::sqlx::query_as!(Row, #sql #(, #binds)*)
                .try_map(move |row| encoder.push(&[#(row.#columns.as_cell()),*], #status))
                .fetch(conn))
        }
    }
}

/// A parameter's Rust type, and the expression that binds it.
fn argument(param: &Param) -> (TokenStream, TokenStream) {
    let bound_as = param.ty.scalar.bound_as();
    let item = match bound_as {
        "bool" => quote!(bool),
        "int2" => quote!(i16),
        "int4" => quote!(i32),
        "int8" => quote!(i64),
        "float4" => quote!(f32),
        "float8" => quote!(f64),
        "date" => quote!(Date),
        "timestamp" => quote!(Timestamp),
        "timestamptz" => quote!(Timestamptz),
        _ => quote!(String),
    };
    let ty = if param.ty.array {
        quote!(Vec<#item>)
    } else {
        item
    };
    let field = ident(&param.field);
    let bind = match (bound_as, param.ty.array, param.optional) {
        // `query_as!` can check a date only against chrono's and time's types.
        ("date" | "timestamp" | "timestamptz", ..) => quote!(arguments.#field as _),
        (_, true, true) => quote!(arguments.#field.as_deref()),
        (_, true, false) => quote!(arguments.#field.as_slice()),
        _ => quote!(arguments.#field),
    };
    (
        if param.optional {
            quote!(Option<#ty>)
        } else {
            ty
        },
        bind,
    )
}

fn column_type(column: &Column) -> TokenStream {
    match column.wire() {
        Wire::Bool => quote!(bool),
        Wire::Int2 => quote!(i16),
        Wire::Int4 => quote!(i32),
        Wire::Int8 => quote!(i64),
        Wire::Text => quote!(String),
    }
}

fn ident(field: &str) -> Ident {
    format_ident!("{field}")
}
