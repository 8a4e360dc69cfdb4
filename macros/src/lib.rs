//! Checked tools in, Rust tokens out. The compiler has made every decision by then.

mod project;
mod tool;

use std::path::PathBuf;

use proc_macro::TokenStream;
use quote::quote;
use tallygate_compiler::{Compiled, Project};
use tallygate_spec::Assumptions;

/// Writes the `main` of a gateway whose tools are exactly the files in this package's `queries/`.
///
/// The package must also depend on `sqlx`, and its `build.rs` must call `tallygate_compiler::build`,
/// which reports any refused query and makes Cargo watch the folder.
#[proc_macro]
pub fn main(input: TokenStream) -> TokenStream {
    match compile(&input) {
        Ok((compiled, assumptions)) => project::expand(&compiled, &assumptions),
        // The empty `main` spares the reader a second error about its absence.
        Err(message) => quote! { ::core::compile_error!(#message); fn main() {} },
    }
    .into()
}

fn compile(input: &TokenStream) -> Result<(Compiled, Vec<Assumptions>), String> {
    if !input.is_empty() {
        return Err("`tallygate::main!` takes no arguments".to_owned());
    }
    let root =
        std::env::var_os("CARGO_MANIFEST_DIR").ok_or("a gateway must be built with Cargo")?;
    let compiled = Project::read(&PathBuf::from(root)).and_then(|project| {
        let compiled = project.compile_uncached()?;
        project
            .assumptions(&compiled)
            .map(|assumptions| (compiled, assumptions))
    });
    compiled.map_err(|diagnostics| diagnostics.to_string())
}
