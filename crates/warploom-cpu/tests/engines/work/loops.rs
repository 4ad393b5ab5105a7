//! Graphs that repeat while a flag holds.

use warploom_hal::{Device, Event, Graph, Guard, Order, Step, View};

use super::rig::*;
use crate::harness::{contents, finish, view_of};

/// A loop that counts its rounds, with a fork and two leaves in each.
struct Counting {
    count: View,
    next: View,
    flag: View,
}

impl Counting {
    fn new(flag: u8) -> Self {
        let (count, next, flag) = (zeros(4), zeros(4), view_of(&[flag]));
        Self { count, next, flag }
    }

    fn steps(&self, rig: &Rig, rounds: u64, failing_round: u64) -> [Step; 4] {
        [
            step(rig.add(&self.count, &self.next, 1), &[], &[]),
            step(rig.require(&self.next, failing_round), &[0], &[0]),
            step(rig.add(&self.next, &self.count, 0), &[0, 1], &[1]),
            step(rig.flag_below(&self.next, rounds, &self.flag), &[0], &[0]),
        ]
    }

    fn build(&self, rig: &Rig, rounds: u64, failing_round: u64) -> Graph {
        let steps = self.steps(rig, rounds, failing_round);
        rig.device.build_graph(&steps, Some(&self.flag)).unwrap()
    }

    fn run(&self, rig: &Rig, graph: &Graph, order: Order<'_>) -> Event {
        rig.run(graph, &[&self.count, &self.next, &self.flag], order)
    }
}

#[test]
fn a_loop_runs_while_its_flag_holds() {
    for rig in rigs(&[1, 3]) {
        for (flag, limit, rounds) in [(0, 5, 0), (1, 1, 1), (255, 5000, 5000)] {
            let counting = Counting::new(flag);
            let run = counting.run(&rig, &counting.build(&rig, limit, u64::MAX), after(&[]));
            assert_eq!(finish(&run).rounds, rounds);
            assert_eq!(contents::<u64>(&counting.count), [rounds; 4]);
            assert!(!spoils(&rig, &run, 0));
        }
    }
}

#[test]
fn a_loop_stops_after_the_round_of_a_fault() {
    for rig in rigs(&[1, 3]) {
        let counting = Counting::new(1);
        let run = counting.run(&rig, &counting.build(&rig, u64::MAX, 7), after(&[]));
        let report = finish(&run);
        assert_eq!((report.rounds, culprits(&report)), (7, vec![(1, REQUIRE)]));
        assert_eq!(first(&counting.count), 6);
        assert!(spoils(&rig, &run, 0));
    }
}

#[test]
fn a_loop_with_a_spoilt_guard_does_not_start() {
    for rig in rigs(&[2]) {
        let (counting, guards) = (
            Counting::new(1),
            [Guard {
                step: 0,
                source: None,
            }],
        );
        let graph = counting.build(&rig, 5, u64::MAX);
        let run = counting.run(&rig, &graph, guarded(&[], &guards));
        assert_eq!((finish(&run).rounds, first(&counting.next)), (0, 0));
        assert!(spoils(&rig, &run, 0));
    }
}

#[test]
fn a_step_with_no_launch_ends_a_loop_after_one_round() {
    for rig in rigs(&[2]) {
        let (steps, flag) = ([step(None, &[], &[])], view_of(&[1_u8]));
        let graph = rig.device.build_graph(&steps, Some(&flag)).unwrap();
        let run = rig.run(&graph, &[&flag], after(&[]));
        assert_eq!(finish(&run).rounds, 1);
        assert!(spoils(&rig, &run, 0));
    }
}

#[test]
fn an_update_moves_the_flag() {
    for rig in rigs(&[2]) {
        let (graph, new) = (Counting::new(0).build(&rig, 5, u64::MAX), Counting::new(1));
        let steps = new.steps(&rig, 9, u64::MAX);
        (rig.device.update_graph(&graph, &steps, Some(&new.flag))).unwrap();
        assert_eq!(finish(&new.run(&rig, &graph, after(&[]))).rounds, 9);
    }
}
