//! Matrices from public collections and their answers, which are kept outside the repository.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use warploom_testkit::{Need, skip};

/// The folder of matrices. If there is none, that is reported as a skip.
pub fn folder() -> Option<PathBuf> {
    let folder = match std::env::var_os("WARPLOOM_TEST_DATA") {
        Some(named) => named.into(),
        None => Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/mtx"),
    };
    let found = folder.canonicalize().inspect_err(|error| {
        let why = format!(
            "{}: {error}; WARPLOOM_TEST_DATA names the folder",
            folder.display()
        );
        skip(Need::Data, why);
    });
    found.ok()
}

/// The rows of `expected.tsv` of one kind, as cells by their headings.
pub fn answers(folder: &Path, kind: &str) -> Vec<HashMap<String, String>> {
    let table = fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let mut lines = table.lines().map(|line| line.split('\t').map(String::from));
    let heading = lines.next().unwrap();
    let rows = lines.map(|cells| heading.clone().zip(cells).collect::<HashMap<_, _>>());
    let rows: Vec<_> = rows.filter(|row| row["kind"] == kind).collect();
    assert!(!rows.is_empty(), "expected.tsv has no `{kind}` row");
    rows
}
