//! Calls a tool from Rust, and gets typed rows with the guards and masks that an assistant would.
//!
//! `cargo run --example revenue -- DATABASE_URL`

tallygate::tools!();

use tools::get_metrics::{self, Arguments};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::args().nth(1).ok_or("give the database's URL")?;
    let client = tallygate::Client::new(&tools::PROJECT, &url)?;
    let region = vec!["New Cairo".to_owned(), "North Coast".to_owned()];
    let answer = get_metrics::call(&client, &Arguments { region }).await?;
    for row in answer.rows {
        if let (Some(region), Some(revenue)) = (row.region, row.total_revenue) {
            println!("{region}: {revenue} EGP");
        }
    }
    answer.note.inspect(|note| println!("{note}"));
    client.close().await;
    Ok(())
}
