//! The breadth-first search.

use std::fs;

use crate::launcher::{CHECKER, CUDA, CUDA_HALVES, INTERPRETER, JIT, Target, WGPU};
use crate::reference;
use crate::run::{Run, in_both_modes, places_on_the_cpu, run, run_beside};

const SEARCH: &str = "bfs graph.mtx --json";
const FIGURES: [&str; 4] = ["vertices", "reached", "max_depth", "sum_depths"];
const HUBS: u64 = 50;
const LEAVES: u64 = 70;

/// Runs `line` beside a file, given all that follows `%%MatrixMarket matrix`.
fn run_on(text: &str, line: &str) -> Run {
    let file = format!("%%MatrixMarket matrix {text}\n");
    run_beside(&[("graph.mtx", file.as_bytes())], line)
}

fn interpret(text: &str) -> Run {
    run_on(text, &format!("{SEARCH} --place {}", INTERPRETER.place))
}

fn pattern(vertices: u64, edges: impl Iterator<Item = (u64, u64)>) -> String {
    let lines: Vec<_> = edges.map(|(a, b)| format!("{a} {b}")).collect();
    let (count, body) = (lines.len(), lines.join("\n"));
    format!("coordinate pattern general\n{vertices} {vertices} {count}\n{body}")
}

/// The first vertex has `HUBS` neighbours, and each of those has `LEAVES` more of its own.
fn tree_of_hubs() -> String {
    let vertices = 1 + HUBS + HUBS * LEAVES;
    let hubs = (0..HUBS).map(|hub| (1, 2 + hub));
    let leaves = (0..HUBS * LEAVES).map(|leaf| (2 + HUBS + leaf, 2 + leaf / LEAVES));
    pattern(vertices, hubs.chain(leaves))
}

#[track_caller]
fn figures(run: &Run) -> [u64; 4] {
    let report = run.json();
    FIGURES.map(|key| report[key].as_u64().unwrap())
}

/// What is left of the history's count without two launches for each level, and one to find no more.
#[track_caller]
fn children_of_hubs(run: &Run) -> u64 {
    let [_, _, max_depth, _] = figures(run);
    run.json()["launches"].as_u64().unwrap() - 2 * (max_depth + 1) - 1
}

fn each_hub_launches_a_child_or_else_does_the_work(target: Target) {
    let (graph, vertices) = (tree_of_hubs(), 1 + HUBS + HUBS * LEAVES);
    let expected = [vertices, vertices, 2, HUBS + 2 * HUBS * LEAVES];
    // The next level is pending too.
    let limits = [
        ("", 1 + HUBS),
        ("--max-pending 11", 1 + 10),
        ("--max-depth 1", 0),
    ];
    for (limit, children) in limits {
        for line in in_both_modes([target], &format!("{SEARCH} {limit}")) {
            let run = run_on(&graph, &line);
            assert_eq!(figures(&run), expected, "{line}");
            assert_eq!(children_of_hubs(&run), children, "{line}");
            assert_eq!(run.json()["engine"], target.engine);
        }
    }
}

#[test]
fn each_hub_launches_a_child_or_else_does_the_work_on_the_cpu() {
    each_hub_launches_a_child_or_else_does_the_work(JIT);
    each_hub_launches_a_child_or_else_does_the_work(INTERPRETER);
    each_hub_launches_a_child_or_else_does_the_work(CHECKER);
}

#[test]
fn each_hub_launches_a_child_or_else_does_the_work_on_cuda() {
    each_hub_launches_a_child_or_else_does_the_work(CUDA);
}

#[test]
fn each_hub_launches_a_child_or_else_does_the_work_on_wgpu() {
    each_hub_launches_a_child_or_else_does_the_work(WGPU);
}

fn matches_the_reference(targets: impl IntoIterator<Item = Target>) {
    let (lines, Some(folder)) = (in_both_modes(targets, SEARCH), reference::folder()) else {
        return;
    };
    for graph in reference::answers(&folder, "graph") {
        let (name, expected) = (
            &graph["file"],
            FIGURES.map(|key| graph[key].parse::<u64>().unwrap()),
        );
        let has_hubs = graph["max_degree"].parse::<u64>().unwrap() >= 32;
        let file = fs::read(folder.join(name)).unwrap();
        for line in &lines {
            let run = run_beside(&[("graph.mtx", &file)], line);
            assert_eq!(figures(&run), expected, "{name}: {line}");
            assert_eq!(children_of_hubs(&run) > 0, has_hubs, "{name}: {line}");
        }
    }
}

#[test]
fn it_matches_the_reference_on_the_cpu() {
    matches_the_reference(places_on_the_cpu());
}

#[test]
fn it_matches_the_reference_on_cuda() {
    matches_the_reference([CUDA, CUDA_HALVES]);
}

#[test]
fn it_matches_the_reference_on_wgpu() {
    matches_the_reference([WGPU]);
}

#[test]
fn the_generated_graph_is_connected_and_has_hubs() {
    let run = run("bfs --place cpu-interp");
    assert_eq!([run.word("vertices"), run.word("reached")], ["100000"; 2]);
    assert!(run.number("launches") > 2.0 * run.number("max_depth") + 100.0);
}

#[test]
fn a_path_may_be_far_longer_than_the_depth_limit() {
    const LENGTH: u64 = 100_000;
    if JIT.is_here() {
        let path = pattern(LENGTH, (1..LENGTH).map(|vertex| (vertex, vertex + 1)));
        let run = run_on(&path, &format!("{SEARCH} --place {}", JIT.place));
        assert_eq!(
            figures(&run),
            [LENGTH, LENGTH, LENGTH - 1, LENGTH * (LENGTH - 1) / 2]
        );
    }
}

/// The reader's own tests cover each form of file.
#[test]
fn every_entry_is_an_edge_both_ways() {
    let loops_and_repeats =
        "coordinate real general\n5 5 6\n1 1 1\n2 1 0\n2 3 1\n2 3 -1\n3 3 1\n4 5 1";
    assert_eq!(figures(&interpret(loops_and_repeats)), [5, 3, 2, 3]);
}

#[test]
fn the_first_vertex_may_be_alone() {
    assert_eq!(
        figures(&interpret("coordinate pattern general\n1 1 0")),
        [1, 1, 0, 0]
    );
    assert_eq!(
        figures(&interpret("coordinate pattern general\n3 3 1\n2 3")),
        [3, 1, 0, 0]
    );
}

#[test]
fn a_bad_file_is_named_with_its_fault() {
    for (body, cause) in [
        ("2 3 1\n1 2", "line 2: the matrix is not square"),
        ("0 0 0", "the graph is empty"),
        ("2 2 1\n1 two", "line 3: the column index `two`"),
        ("2 2 999999999999\n1 2", "line 3: the file is truncated"),
        (
            "4000000000 4000000000 1\n1 2",
            "the matrix claims 4000000000 rows",
        ),
        (
            "5000000000 5000000000 1\n1 2",
            "line 2: the matrix is too large",
        ),
    ] {
        interpret(&format!("coordinate pattern general\n{body}"))
            .assert_refused(&format!("graph.mtx: {cause}"));
    }
    interpret("array real general\n1 1\n1").assert_refused("line 1: the file is a dense `array`");
    let line = "bfs graph.mtx --place cpu-interp";
    run_beside(&[("graph.mtx", b"")], line).assert_refused("graph.mtx: the file is empty");
    run(line).assert_refused("graph.mtx: cannot read the file");
}

#[test]
fn a_bad_place_or_limit_is_named() {
    run("bfs --place abacus").assert_misused("unknown place `abacus`");
    run("bfs --place cuda:999").assert_refused("cannot open cuda:999");
    let line = format!("{SEARCH} --place cpu-interp --max-pending 1");
    run_on(&tree_of_hubs(), &line).assert_refused("cannot launch `level`");
}
