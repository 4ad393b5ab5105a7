//! The graph to search, as an adjacency matrix whose row `v` lists the neighbours of `v`.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use warploom_mtx::{Coo, Csr};

const GENERATED_VERTICES: u32 = 100_000;

pub fn read(path: &Path) -> Result<Csr> {
    let (matrix, name) = (warploom_mtx::read_graph(path)?, path.display());
    ensure!(
        matrix.rows() > 0,
        "{name}: the graph is empty: it has no first vertex"
    );
    matrix.to_csr().with_context(|| name.to_string())
}

/// Each new vertex joins the ends of two earlier edges. So those with many edges get more, and
/// become hubs.
pub fn generate() -> Result<Csr> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut edges = vec![(0, 1)];
    for vertex in 2..GENERATED_VERTICES {
        for _ in 0..2 {
            let (a, b) = edges[random.usize(..edges.len())];
            edges.push((vertex, if random.bool() { a } else { b }));
        }
    }
    Ok(Coo::adjacency(GENERATED_VERTICES, edges).to_csr()?)
}
