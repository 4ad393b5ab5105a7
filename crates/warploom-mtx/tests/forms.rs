//! Every form of file gives the matrix that it means.

use warploom_mtx::{Coo, parse, write_matrix, write_vector};

fn matrix(form: &str, body: &str) -> Coo {
    parse(format!("%%MatrixMarket matrix {form}\n{body}").as_bytes()).unwrap()
}

fn dense(matrix: &Coo) -> Vec<Vec<f64>> {
    let value = |row, column| matrix.get(row, column).unwrap_or(0.0);
    let row = |row| {
        (0..matrix.columns())
            .map(|column| value(row, column))
            .collect()
    };
    (0..matrix.rows()).map(row).collect()
}

#[test]
fn general_forms() {
    let expected = [[1.0, 0.0, 5.0], [2.0, 4.0, 0.0]];
    for (form, body) in [
        ("array real general", "2 3\n1\n2\n0\n4\n5\n0\n"),
        ("array integer general", "2 3\n1\n2\n0\n4\n5\n0\n"),
        (
            "coordinate real general",
            "2 3 4\n2 2 4.\n1 3 .5e1\n1 1 +1\n2 1 2\n",
        ),
        (
            "coordinate integer general",
            "2 3 5\n1 3 7\n2 2 4\n1 1 1\n2 1 2\n1 3 -2\n",
        ),
    ] {
        let matrix = matrix(form, body);
        assert_eq!(dense(&matrix), expected, "{form}");
        assert_eq!(matrix.entries().len(), 4, "{form}");
    }
}

#[test]
fn a_symmetric_file_may_store_either_triangle_or_both() {
    let expected = [[1.0, 2.0, 3.0], [2.0, 0.0, 0.0], [3.0, 0.0, 6.0]];
    for (form, body) in [
        ("array real symmetric", "3 3\n1\n2\n3\n0\n0\n6\n"),
        (
            "coordinate real symmetric",
            "3 3 4\n1 1 1\n2 1 2\n3 1 3\n3 3 6\n",
        ),
        (
            "coordinate real symmetric",
            "3 3 4\n1 1 1\n1 2 2\n1 3 3\n3 3 6\n",
        ),
        (
            "coordinate real hermitian",
            "3 3 4\n1 1 1\n1 2 2\n3 1 3\n3 3 6\n",
        ),
        (
            "coordinate real symmetric",
            "3 3 6\n1 1 1\n1 2 2\n2 1 2\n1 3 3\n3 1 3\n3 3 6\n",
        ),
        (
            "coordinate real symmetric",
            "3 3 5\n1 1 1\n2 1 2\n3 1 1\n3 1 2\n3 3 6\n",
        ),
    ] {
        assert_eq!(dense(&matrix(form, body)), expected, "{body}");
    }
}

#[test]
fn skew_forms() {
    let expected = [[0.0, -1.0, -2.0], [1.0, 0.0, -3.0], [2.0, 3.0, 0.0]];
    for (form, body) in [
        ("array real skew-symmetric", "3 3\n1\n2\n3\n"),
        (
            "coordinate integer skew-symmetric",
            "3 3 4\n2 1 1\n1 3 -2\n3 2 3\n2 2 0\n",
        ),
    ] {
        assert_eq!(dense(&matrix(form, body)), expected, "{form}");
    }
}

#[test]
fn a_pattern_holds_ones() {
    let body = "2 2 2\n1 1\n2 1\n";
    assert_eq!(
        dense(&matrix("coordinate pattern general", body)),
        [[1.0, 0.0], [1.0, 0.0]]
    );
    assert_eq!(
        dense(&matrix("coordinate pattern symmetric", body)),
        [[1.0, 1.0], [1.0, 0.0]]
    );
}

#[test]
fn an_explicit_zero_is_kept() {
    assert_eq!(
        matrix("coordinate real general", "2 2 1\n2 1 0\n").get(1, 0),
        Some(0.0)
    );
}

#[test]
fn fortran_exponents() {
    let read = matrix(
        "array real general",
        "5 1\n1.5D+02\n-2.5d-1\n1D0\n0.5-100\n-0.5+100\n",
    );
    assert_eq!(
        read.to_vector(5).unwrap(),
        [150.0, -0.25, 1.0, 0.5e-100, -0.5e100]
    );
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    let plain = "%%MatrixMarket matrix coordinate real general\n% note\n2 2 2\n1 1 1.5\n2 1 -2\n";
    let utf16 = format!("\u{feff}{plain}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let (before, after) = plain.split_once("note").unwrap();
    let latin1 = [before.as_bytes(), b"M\xfcller", after.as_bytes()].concat();
    let texts = [
        format!("\u{feff}{plain}"),
        format!("\n  {plain}"),
        plain.replace('\n', "\r\n"),
        plain.replace('\n', "\r"),
        plain.replace('\n', " \n\n\t\n"),
        plain.replace(' ', "\t"),
        plain.replace("%%", "%"),
        plain.replace("general", "general (from our mesher)"),
        plain.replace("1.5\n", "1.5 % after\n% between\n"),
        plain.to_uppercase(),
        plain.trim_end().to_owned(),
    ];
    for bytes in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16, latin1])
    {
        let read = parse(&bytes[..]).unwrap();
        assert_eq!(
            dense(&read),
            [[1.5, 0.0], [-2.0, 0.0]],
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn a_vector_is_a_row_or_column_of_the_length_asked_for() {
    let column = matrix("coordinate real general", "3 1 1\n2 1 7\n");
    let row = matrix("array real general", "1 3\n0\n7\n0\n");
    assert_eq!(column.to_vector(3).unwrap(), [0.0, 7.0, 0.0]);
    assert_eq!(row.to_vector(3).unwrap(), [0.0, 7.0, 0.0]);
    assert_eq!(column.to_vector(4), None);
    assert_eq!(Coo::poisson(2).to_vector(4), None);
}

#[test]
fn compressed_rows() {
    let body = "4 3 3\n3 3 5\n1 2 2\n3 1 4\n";
    let csr = matrix("coordinate real general", body).to_csr().unwrap();
    assert_eq!(csr.row_starts(), [0, 1, 1, 3, 3]);
    assert_eq!(csr.columns(), [1, 0, 2]);
    assert_eq!(csr.values(), [2.0, 4.0, 5.0]);
    assert_eq!(csr.diagonal(), [0.0, 0.0, 5.0, 0.0]);
    assert_eq!(csr.multiply(&[1.0, 10.0, 100.0]), [20.0, 0.0, 504.0, 0.0]);
}

#[test]
fn poisson_couples_each_point_to_its_neighbours() {
    let rows = dense(&Coo::poisson(3));
    assert_eq!(rows[2], [0.0, -1.0, 4.0, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0]);
    assert_eq!(rows[4], [0.0, -1.0, 0.0, -1.0, 4.0, -1.0, 0.0, -1.0, 0.0]);
    assert_eq!(rows[6], [0.0, 0.0, 0.0, -1.0, 0.0, 0.0, 4.0, -1.0, 0.0]);
}

#[test]
fn what_is_written_reads_back_exactly() {
    let vector = [0.1 + 0.2, -1.0 / 3.0, 0.0, f64::MAX, 5e-324];
    let mut text = Vec::new();
    write_vector(&mut text, &vector).unwrap();
    assert_eq!(parse(&text[..]).unwrap().to_vector(5).unwrap(), vector);

    let mut text = Vec::new();
    write_matrix(&mut text, &Coo::poisson(5)).unwrap();
    assert_eq!(parse(&text[..]).unwrap(), Coo::poisson(5));
}
