//! A bad file gives one line that names the place and the cause.

use std::io::{self, Read};

use warploom_mtx::{TooLarge, parse, read};

const GENERAL: &str = "coordinate real general";

fn file(form: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {form}\n{body}")
}

#[track_caller]
fn assert_rejected(input: impl Read, start: &str) {
    let message = parse(input).unwrap_err().to_string();
    assert!(
        message.starts_with(start),
        "expected: {start}\n   found: {message}"
    );
    assert!(!message.contains(char::is_control), "{message:?}");
}

#[track_caller]
fn assert_bad(form: &str, body: &str, start: &str) {
    assert_rejected(file(form, body).as_bytes(), start);
}

#[test]
fn not_matrix_market() {
    assert_rejected(&b""[..], "the file is empty");
    assert_rejected(&b" \n\n"[..], "the file is empty");
    assert_rejected(
        &b"\x1f\x8b\x08\x00rest"[..],
        "the file is compressed with gzip",
    );
    assert_rejected(&b"PK\x03\x04\x14\x00\x00"[..], "the file is binary");
    assert_rejected(
        &b"\x1b[2J2 2 1\n"[..],
        "line 1: expected a Matrix Market banner",
    );
    assert_rejected(io::repeat(b'x'), "line 1: the line is longer than");
}

#[test]
fn bad_banners() {
    assert_bad(
        "coordinate complex general",
        "",
        "line 1: the matrix is complex",
    );
    assert_bad(
        "array pattern general",
        "",
        "line 1: the banner says `array` and `pattern`",
    );
    assert_bad(
        "coordinate real",
        "",
        "line 1: expected a Matrix Market banner",
    );
    assert_bad(
        "sparse real general",
        "",
        "line 1: the banner has `sparse` in place of",
    );
    assert_bad(
        "array float general",
        "",
        "line 1: the banner has `float` in place of",
    );
    assert_bad(
        "array real upper",
        "",
        "line 1: the banner has `upper` in place of",
    );
}

#[test]
fn bad_sizes() {
    assert_bad(
        GENERAL,
        "% only\n",
        "line 2: the file is truncated: it ends before its size line",
    );
    assert_bad(
        GENERAL,
        "2 2\n",
        "line 2: expected the size line `ROWS COLUMNS ENTRIES`",
    );
    assert_bad(GENERAL, "2 -2 1\n", "line 2: expected the size line");
    assert_bad(
        "array real general",
        "2 2 4\n",
        "line 2: expected the size line `ROWS COLUMNS`",
    );
    assert_bad(
        GENERAL,
        "4294967296 1 0\n",
        "line 2: the matrix is too large: 4294967296",
    );
    assert_bad(
        "array real symmetric",
        "2 3\n",
        "line 2: the matrix is not square (2 x 3)",
    );
}

#[test]
fn bad_entries() {
    for (entry, cause) in [
        (
            "0 1 1",
            "the row index `0` is out of range: rows run from 1 to 2",
        ),
        ("-1 1 1", "the row index `-1` is out of range"),
        ("3 1 1", "the row index `3` is out of range"),
        (
            "1 4 1",
            "the column index `4` is out of range: columns run from 1 to 3",
        ),
        (
            "1 99999999999999999999 1",
            "the column index `99999999999999999999` is out of range",
        ),
        ("1.5 1 1", "the row index `1.5` is not a whole number"),
        ("1 1", "expected an entry `ROW COLUMN VALUE`, found `1 1`"),
        (
            "1 1 2 3",
            "expected an entry `ROW COLUMN VALUE`, found `1 1 2 3`",
        ),
        ("1 1 1,5", "the value `1,5` is not a number"),
        ("1 1 1-100", "the value `1-100` is not a number"),
        ("1 1 NaN", "the value `NaN` is not a finite number"),
        ("1 1 -inf", "the value `-inf` is not a finite number"),
        ("1 1 1D999", "the value `1D999` is not a finite number"),
    ] {
        let body = format!("2 3 1\r\n\r\n{entry}\r\n");
        assert_bad(GENERAL, &body, &format!("line 4: {cause}"));
    }
}

#[test]
fn entries_that_contradict_each_other_or_the_banner() {
    let (symmetric, skew) = (
        "coordinate real symmetric",
        "coordinate real skew-symmetric",
    );
    assert_bad(
        skew,
        "2 2 1\n1 1 3\n",
        "line 3: the diagonal of a skew-symmetric matrix",
    );
    assert_bad(
        skew,
        "2 2 2\n1 2 3\n2 1 3\n",
        "the matrix is not skew-symmetric",
    );
    assert_bad(
        symmetric,
        "2 2 2\n1 2 3\n2 1 4\n",
        "the matrix is not symmetric, as its banner says: entry (1, 2) is 3.0, but (2, 1) is 4.0",
    );
    assert_bad(
        GENERAL,
        "1 1 2\n1 1 1e308\n1 1 1e308\n",
        "the duplicates of entry (1, 1) overflow",
    );
}

#[test]
fn a_count_that_differs_from_the_header() {
    assert_bad(
        GENERAL,
        "2 2 3\n1 1 1\n2 2 1\n",
        "line 4: the file is truncated: its header promises 3 entries, but it holds 2",
    );
    assert_bad(
        GENERAL,
        "2 2 1\n1 1 1\n2 2 1\n",
        "line 4: the file holds more entries than the 1",
    );
    assert_bad(
        "array real symmetric",
        "2 2\n1\n2\n2\n4\n",
        "line 6: the file holds more entries",
    );
}

#[test]
fn a_cut_in_the_last_entry() {
    for last in ["2", "2 2 ", "2 2 -", "2 2 -1.5e", "2 2 -1.5D+"] {
        let start = "line 4: the file is truncated: it ends in the middle of entry 2 of 2";
        assert_bad(GENERAL, &format!("2 2 2\n1 1 1\n{last}"), start);
    }
}

#[test]
fn huge_claims_allocate_nothing() {
    let start = "line 3: the file is truncated";
    assert_bad(GENERAL, "9 9 18446744073709551615\n1 1 1\n", start);
    assert_bad("array real general", "4294967295 4294967295\n1\n", start);
    assert_bad("array real symmetric", "4294967295 4294967295\n1\n", start);

    let sparse = parse(file(GENERAL, "4000000000 4000000000 1\n1 1 1\n").as_bytes()).unwrap();
    assert_eq!(
        sparse.to_csr(),
        Err(TooLarge::EmptyRows {
            rows: 4_000_000_000,
            entries: 1
        })
    );
}

#[test]
fn errors_name_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let complex = folder.path().join("complex.mtx");
    std::fs::write(&complex, file("array complex general", "")).unwrap();
    for (path, cause) in [
        (complex, "line 1: the matrix is complex"),
        (folder.path().join("absent.mtx"), "cannot read the file"),
        (folder.path().to_owned(), "cannot read the file"),
    ] {
        let message = read(&path).unwrap_err().to_string();
        assert!(
            message.starts_with(&format!("{}: {cause}", path.display())),
            "{message}"
        );
    }
}

#[test]
fn random_damage_gives_a_sound_matrix_or_one_line() {
    let originals = [
        file(
            "coordinate real symmetric",
            "3 3 3\n1 1 1.5D0\n3 1 -2e-1\n3 3 4\n",
        ),
        file("array real skew-symmetric", "3 3\n1.0-100\n2\n3\n"),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for original in originals.iter().cycle().take(20_000) {
        let mut bytes = original.clone().into_bytes();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = *random.choice(b"0129 \n\r%+-.De\0\xc3\xff").unwrap();
        }
        match parse(&bytes[..]) {
            Ok(matrix) => assert!(matrix.entries().iter().all(|entry| {
                entry.row < matrix.rows()
                    && entry.column < matrix.columns()
                    && entry.value.is_finite()
            })),
            Err(error) => assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
    }
}
