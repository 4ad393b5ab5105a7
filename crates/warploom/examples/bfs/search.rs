//! Breadth-first search as one task, in which each level launches the next.
//!
//! `queue` has room for every vertex. Each level takes its frontier from the front of it, and adds
//! the vertices that it finds to the rest.

use warploom::prelude::*;
use warploom_mtx::Csr;

/// The depth of a vertex that the search has not found.
pub const UNREACHED: u32 = u32::MAX;
/// A vertex with this many neighbours is a hub, and has a child visit them.
const HUB_DEGREE: usize = 32;
const THREADS: usize = 64;

/// The depth of each vertex below the first. The graph must have one.
pub fn depths(ctx: &Context, graph: &Csr) -> warploom::Result<Vec<u32>> {
    let starts = ctx.data(graph.row_starts().to_vec());
    let edges = ctx.data(graph.columns().to_vec());
    let mut depths = vec![UNREACHED; graph.rows()];
    depths[0] = 0;
    let depths = ctx.data(depths);
    let (queue, queued) = (ctx.data(vec![0; graph.rows()]), ctx.scalar(1));
    ctx.launch(con(1), level(1, &starts, &edges, &depths, &queue, &queued))?;
    depths.to_vec()
}

/// Finds the vertices at `depth`, and then those below.
#[kernel]
fn level(
    _t: Thread,
    depth: u32,
    starts: &[u32],
    edges: &[u32],
    depths: &[Atomic<u32>],
    queue: &mut [u32],
    queued: &Atomic<u32>,
) {
    let (frontier, rest) = queue.split_at_mut(queued.swap(0, Ordering::Relaxed) as usize);
    if !frontier.is_empty() {
        launch!(
            par(frontier.len().div_ceil(THREADS)).con(THREADS),
            expand(depth, frontier, starts, edges, depths, rest, queued)
        );
        // A continuation waits for the hubs' children too. It adds no depth, so a search may have
        // any number of levels.
        launch_after!(
            con(1),
            level(depth + 1, starts, edges, depths, rest, queued)
        );
    }
}

/// Gives each vertex of the frontier a thread.
#[kernel]
fn expand(
    t: Thread,
    depth: u32,
    frontier: &[u32],
    starts: &[u32],
    edges: &[u32],
    depths: &[Atomic<u32>],
    queue: &mut [u32],
    queued: &Atomic<u32>,
) {
    for i in t.share(0..frontier.len()) {
        let vertex = frontier[i] as usize;
        let neighbours = &edges[starts[vertex] as usize..starts[vertex + 1] as usize];
        if neighbours.len() >= HUB_DEGREE {
            let shape = par(neighbours.len().div_ceil(THREADS)).con(THREADS);
            // A level may have more hubs than can be pending. Those refused do their own work.
            if try_launch!(shape, expand_hub(depth, neighbours, depths, queue, queued)).is_ok() {
                continue;
            }
        }
        for &neighbour in neighbours {
            visit(neighbour, depth, depths, queue, queued);
        }
    }
}

/// Gives each neighbour of a hub a thread.
#[kernel]
fn expand_hub(
    t: Thread,
    depth: u32,
    neighbours: &[u32],
    depths: &[Atomic<u32>],
    queue: &mut [u32],
    queued: &Atomic<u32>,
) {
    for i in t.share(0..neighbours.len()) {
        visit(neighbours[i], depth, depths, queue, queued);
    }
}

/// Of all the threads that come to a vertex, only the first queues it.
#[device]
fn visit(vertex: u32, depth: u32, depths: &[Atomic<u32>], queue: &mut [u32], queued: &Atomic<u32>) {
    if depths[vertex as usize].fetch_min(depth, Ordering::Relaxed) == UNREACHED {
        queue[queued.fetch_add(1, Ordering::Relaxed) as usize] = vertex;
    }
}
