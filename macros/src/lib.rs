//! Checked tools in, Rust tokens out. The compiler has made every decision by then.

mod project;
mod statement;
mod tool;

use std::path::PathBuf;

use proc_macro::TokenStream;
use quote::quote;
use syn::parse::Nothing;
use tallygate_compiler::Project;

/// Writes the `main` of a gateway whose tools are exactly the files in this package's `queries/`.
///
/// The package must also depend on `sqlx`, and its `build.rs` must call `tallygate_compiler::build`,
/// which reports any refused query and makes Cargo watch the folder.
#[proc_macro]
pub fn main(input: TokenStream) -> TokenStream {
    match expand(input) {
        Ok(tools) => quote! {
            #tools

            #[global_allocator]
            static ALLOCATOR: ::tallygate::generated::MiMalloc = ::tallygate::generated::MiMalloc;

            fn main() -> ::std::process::ExitCode {
                ::tallygate::generated::main(&tools::PROJECT)
            }
        },
        // The empty `main` spares the reader a second error about its absence.
        Err(error) => {
            let error = error.into_compile_error();
            quote! { #error fn main() {} }
        }
    }
    .into()
}

/// Writes the module `tools`, for a program with a `main` of its own. The package is as for [`main!`].
///
/// It has a module for each file in `queries/`, with that tool's `Arguments`, `Row` and `call`, and
/// `PROJECT`, from which a `tallygate::Client` is made.
#[proc_macro]
pub fn tools(input: TokenStream) -> TokenStream {
    expand(input)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

fn expand(input: TokenStream) -> syn::Result<proc_macro2::TokenStream> {
    let error = |message: String| syn::Error::new(proc_macro2::Span::call_site(), message);
    syn::parse::<Nothing>(input)
        .map_err(|cause| syn::Error::new(cause.span(), "this macro takes no arguments"))?;
    let root = std::env::var_os("CARGO_MANIFEST_DIR")
        .ok_or_else(|| error("a gateway must be built with Cargo".to_owned()))?;
    let expanded = Project::read(&PathBuf::from(root)).and_then(|project| {
        let compiled = project.compile_uncached()?;
        Ok(project::expand(&compiled, &project.assumptions(&compiled)?))
    });
    expanded.map_err(|diagnostics| error(diagnostics.to_string()))
}
