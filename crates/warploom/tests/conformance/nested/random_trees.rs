//! Random trees of children and continuations, of two kinds, each grown until it fills a small queue.

use std::ops::Range;

use warploom::Capability;
use warploom::prelude::*;

use crate::places::Opener;
use Ordering::{AcqRel, Relaxed};

const MAX_PENDING: usize = 7;
const MAX_DEPTH: usize = 5;

/// One launch. Node 0 is the root.
#[derive(Clone, Copy, Debug, Default, Element)]
struct Node {
    parent: usize,
    is_continuation: bool,
    is_wide: bool,
    blocks: usize,
    depth: usize,
    /// The nodes that it launches.
    first: usize,
    end: usize,
}

/// The words of a node's log. Its first and last ticks bound the time for which it ran.
const THREADS: usize = 0;
const DEPTHS: usize = 1;
const FIRST_TICK: usize = 2;
const LAST_TICK: usize = 3;

#[device]
fn tick<const ORDERED: bool>(clock: &Atomic<u32>) -> u32 {
    clock.fetch_add(1, const { if ORDERED { AcqRel } else { Relaxed } })
}

#[kernel]
fn visit<const ORDERED: bool>(
    t: Thread,
    own: usize,
    nodes: &[Node],
    clock: &Atomic<u32>,
    logs: &[Atomic<u32>],
) {
    let log = &logs[4 * own..];
    log[FIRST_TICK].fetch_min(tick::<ORDERED>(clock), Relaxed);
    log[THREADS].fetch_add(1, Relaxed);
    log[DEPTHS].fetch_or(1 << t.depth(), Relaxed);
    for next in t.share(nodes[own].first..nodes[own].end) {
        let grid = par(nodes[next].blocks);
        match (nodes[next].is_continuation, nodes[next].is_wide) {
            (false, false) => launch!(grid.con(1), visit::<ORDERED>(next, nodes, clock, logs)),
            (false, true) => launch!(grid.con(3), visit::<ORDERED>(next, nodes, clock, logs)),
            (true, false) => launch_after!(grid.con(1), visit::<ORDERED>(next, nodes, clock, logs)),
            (true, true) => launch_after!(grid.con(3), visit::<ORDERED>(next, nodes, clock, logs)),
        }
    }
    log[LAST_TICK].fetch_max(tick::<ORDERED>(clock), Relaxed);
}

/// Follows the manual's rule for waves, to know how much room each has. Most take all of it.
fn grow(seed: u64) -> Vec<Node> {
    let mut random = fastrand::Rng::with_seed(seed);
    // With only one kind, that one's records fill up.
    let (wide_share, continuation_share) = (seed % 3, 1 + seed / 3 % 3);
    let mut nodes = vec![Node {
        blocks: 1,
        ..Node::default()
    }];
    let (mut wave, mut pending) = (vec![0], Vec::new());
    while !wave.is_empty() {
        let room = MAX_PENDING - pending.len();
        let count = match random.u8(..4) {
            _ if nodes.len() > 120 => 0,
            0 => random.usize(..=room),
            _ => room,
        };
        let parents = Vec::from_iter((0..count).map(|_| wave[random.usize(..wave.len())]));
        for &parent in &wave {
            let (first, depth) = (nodes.len(), nodes[parent].depth);
            for _ in parents.iter().filter(|&&picked| picked == parent) {
                let is_continuation = depth == MAX_DEPTH || random.u64(..5) < continuation_share;
                nodes.push(Node {
                    parent,
                    is_continuation,
                    is_wide: random.u64(..2) < wide_share,
                    blocks: random.usize(1..4),
                    depth: depth + usize::from(!is_continuation),
                    ..Node::default()
                });
            }
            (nodes[parent].first, nodes[parent].end) = (first, nodes.len());
            pending.extend(first..nodes.len());
        }
        let urgency = |&n: &usize| (!nodes[n].is_continuation, nodes[n].depth);
        let greatest = pending.iter().map(urgency).max();
        (wave, pending) = (pending.into_iter()).partition(|n| Some(urgency(n)) == greatest);
    }
    nodes
}

fn launched(node: Node) -> Range<usize> {
    node.first..node.end
}

/// The last tick of a node and of all that descend from it.
fn end_of_tree(nodes: &[Node], logs: &[&[u32]], top: usize) -> u32 {
    let below = launched(nodes[top]).map(|next| end_of_tree(nodes, logs, next));
    below.fold(logs[top][LAST_TICK], u32::max)
}

fn each_launch_runs_once_and_in_order(opener: &Opener) {
    let limits = Context::builder().max_pending(MAX_PENDING);
    let ctx = opener.open(limits.max_depth(MAX_DEPTH as u32));
    let visit = match ctx.require(Capability::OrderBetweenBlocks) {
        Ok(()) => visit::<true>,
        Err(_) => visit::<false>,
    };
    for seed in 0..27 {
        let nodes = grow(seed);
        let logs = ctx.data([0, 0, u32::MAX, 0].repeat(nodes.len()));
        let call = visit(0, &ctx.data(nodes.clone()), &ctx.scalar(0), &logs);
        ctx.launch(con(1), call).unwrap();
        let logs = logs.to_vec().unwrap();
        let logs = Vec::from_iter(logs.chunks(4));

        for (node, log) in nodes.iter().zip(&logs) {
            let threads = node.blocks as u32 * if node.is_wide { 3 } else { 1 };
            let found = (log[THREADS], log[DEPTHS]);
            assert_eq!(found, (threads, 1 << node.depth), "seed {seed}: {node:?}");
            if node.is_continuation {
                let children = launched(nodes[node.parent]).filter(|&n| !nodes[n].is_continuation);
                let ends = children.map(|child| end_of_tree(&nodes, &logs, child));
                let end = ends.fold(logs[node.parent][LAST_TICK], u32::max);
                assert!(log[FIRST_TICK] > end, "seed {seed}: {node:?} is early");
            }
        }
    }
}

on_every_place!(opening: each_launch_runs_once_and_in_order);
