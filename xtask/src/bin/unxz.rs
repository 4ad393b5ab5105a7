//! Decompresses standard input to standard output. A bundle carries it, as its host may lack `xz`.

use std::io::{self, Write};
use std::process::ExitCode;

use lzma_rust2::XzReader;

fn main() -> ExitCode {
    let mut input = XzReader::new(io::stdin().lock(), false);
    let mut output = io::stdout().lock();
    match io::copy(&mut input, &mut output).and_then(|_| output.flush()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("unxz: {error}");
            ExitCode::FAILURE
        }
    }
}
