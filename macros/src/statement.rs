//! The private part of a tool's module: the wire row, and the function that runs its statement.

use proc_macro2::TokenStream;
use quote::quote;
use tallygate_compiler::CheckedTool;
use tallygate_spec::{Column, Param, Tool};

use crate::tool::ident;

pub(crate) fn expand(checked: &CheckedTool) -> TokenStream {
    let (tool, sql) = (checked.spec(), checked.sent_sql());
    let mut binds = Vec::from_iter(tool.params.iter().enumerate().map(bind));
    binds.extend(tool.reads_catalog.then(|| quote!(binds.tables)));
    let values = (tool.params.iter().enumerate()).map(|(index, param)| {
        let (name, item) = (value_name(index), bound_type(param));
        match param.ty.array {
            true => quote!(let #name: Option<Vec<#item>> = binds.get(#index)?;),
            false => quote!(let #name: Option<#item> = binds.get(#index)?;),
        }
    });

    let fields = Vec::from_iter(tool.columns.iter().map(|column| ident(&column.field)));
    let (places, types) = (0..fields.len(), tool.columns.iter().map(wire_type));
    let margin = |column: &Column| column.margin_field().map(|field| ident(&field));
    let margin_fields = tool.columns.iter().filter_map(margin);
    let margins = (tool.columns.iter().map(margin))
        .map(|own| own.map_or(quote!(None), |own| quote!(wire.#own)));
    let (guards, catalog) = (ident(Tool::GUARDS_FIELD), ident(Tool::CATALOG_FIELD));
    let (guards_field, status) = match tool.guards.is_empty() {
        true => (quote!(), quote!(None)),
        false => (quote!(#guards: Option<Vec<i64>>,), quote!(wire.#guards)),
    };

    quote! {
        struct WireRow {
            #(#fields: Option<#types>,)*
            #(#margin_fields: Option<String>,)*
            #guards_field
            #catalog: Option<Vec<String>>,
        }

        #[allow(unused_variables)]
        fn run<'a>(
            conn: &'a mut PgConnection,
            binds: Binds<'_>,
            baseline: &Baseline,
            encoder: &'a mut Encoder<'_>,
            sighting: &'a mut Sighting,
        ) -> Result<Rows<'a>> {
            #(#values)*
            Ok(::sqlx::query_as!(WireRow, #sql #(, #binds)*, baseline.schemas(), baseline.names(), baseline.marker())
                .try_map(move |wire| match wire.#catalog {
                    Some(items) => sighting.record(items),
                    None => encoder.push(#status, |layout| {
                        Ok(Row { #(#fields: layout.read(#places, wire.#fields, #margins)?,)* })
                    }),
                })
                .fetch(conn))
        }
    }
}

/// The Rust type that one item of a parameter is bound as.
pub(crate) fn bound_type(param: &Param) -> TokenStream {
    let name = ident(param.ty.scalar.bound_as());
    quote!(bound::#name)
}

fn value_name(index: usize) -> syn::Ident {
    ident(&format!("argument_{index}"))
}

fn bind((index, param): (usize, &Param)) -> TokenStream {
    let name = value_name(index);
    match param.ty.scalar.bound_as() {
        // `query_as!` can check a date only against chrono's and time's types.
        "date" | "timestamp" | "timestamptz" => quote!(#name as _),
        _ if param.ty.array => quote!(#name.as_deref()),
        _ => quote!(#name),
    }
}

fn wire_type(column: &Column) -> TokenStream {
    let name = ident(column.wire().name());
    quote!(bound::#name)
}
