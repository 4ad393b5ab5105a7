//! The first program in the README, made to print its answer.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// The dot product that it must find. The engine's name follows on the same line.
pub const ANSWER: &str = "5000";

const LINTS: &str = "#![forbid(unsafe_code)]\n#![deny(warnings)]\n";
const REPORT: &str = r#"println!("{} {}", total.get()?, ctx.engine());"#;

/// Its source, which ends with the answer and then these statements.
pub fn source(checkout: &Path, statements: &str) -> Result<String> {
    let readme = fs::read_to_string(checkout.join("README.md"))?;
    let blocks = readme.split("```rust\n").skip(1);
    let mut programs = blocks.filter_map(|rest| Some(rest.split_once("```")?.0));
    let (start, end) = (programs.find(|code| code.contains("fn main")))
        .and_then(|code| code.rsplit_once("Ok(())"))
        .context("README.md has no Rust program whose `main` ends in `Ok(())`")?;
    Ok(format!("{LINTS}{start}{REPORT}\n{statements}\nOk(()){end}"))
}
