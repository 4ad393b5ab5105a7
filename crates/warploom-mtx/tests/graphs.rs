//! A file as the edges of an undirected graph.

use warploom_mtx::{Coo, ReadError, parse_graph};

fn graph(text: &str) -> Result<Coo, ReadError> {
    parse_graph(format!("%%MatrixMarket matrix {text}\n").as_bytes())
}

#[test]
fn an_adjacency_matrix_has_each_edge_once_in_each_direction() {
    let matrix = Coo::adjacency(4, [(2, 0), (0, 2), (1, 1), (1, 2), (1, 2)]);
    let matrix = matrix.to_csr().unwrap();
    assert_eq!(matrix.row_starts(), [0, 1, 2, 4, 4]);
    assert_eq!(matrix.columns(), [2, 2, 0, 1]);
    assert_eq!(matrix.values(), [1.0; 4]);
}

#[test]
fn neither_values_nor_symmetry_change_the_graph() {
    for text in [
        "pattern general\n3 3 2\n1 2\n3 2",
        "integer general\n3 3 3\n1 2 0\n3 2 1\n3 2 -1",
        "real general\n3 3 4\n1 2 nan\n3 2 1e308\n3 2 1e308\n3 3 -inf",
        "real symmetric\n3 3 3\n1 2 1\n2 1 5\n3 2 1",
        "real skew-symmetric\n3 3 3\n1 1 7\n2 1 1\n3 2 1",
        "complex hermitian\n3 3 2\n2 1 0 0\n3 2 1.5 -2",
    ] {
        let found = graph(&format!("coordinate {text}")).unwrap();
        assert_eq!(found, Coo::adjacency(3, [(0, 1), (1, 2)]), "{text}");
    }
}

#[test]
fn what_is_no_list_of_edges_is_refused() {
    for (text, cause) in [
        (
            "array real general\n1 1\n1",
            "line 1: the file is a dense `array`",
        ),
        (
            "coordinate real general\n2 3 0",
            "line 2: the matrix is not square (2 x 3)",
        ),
        (
            "coordinate real general\n2 2 1\n1 2 heavy",
            "line 3: the value `heavy`",
        ),
        (
            "coordinate complex general\n2 2 1\n1 2 1",
            "line 3: expected an entry `ROW COLUMN REAL IMAGINARY`",
        ),
    ] {
        let message = graph(text).unwrap_err().to_string();
        assert!(message.starts_with(cause), "{message}");
    }
}
