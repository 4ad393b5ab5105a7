//! Graphs that run once each time they are queued.

use warploom_hal::Device;

use super::rig::*;
use crate::harness::{contents, finish};

#[test]
fn independent_steps_overlap() {
    for rig in rigs(&[2]) {
        let (roots, branches) = (Rendezvous::new(), Rendezvous::new());
        let steps = [
            step(rig.meet(&roots), &[], &[]),
            step(rig.meet(&roots), &[], &[]),
            step(rig.meet(&branches), &[0, 1], &[]),
            step(rig.meet(&branches), &[0, 1], &[]),
        ];
        let graph = rig.device.build_graph(&steps, None).unwrap();
        let run = rig.run(&graph, &[&roots.0, &branches.0], after(&[]));
        assert_eq!(finish(&run).faults, []);
    }
}

#[test]
fn random_graphs_give_the_sequential_result() {
    const VIEWS: usize = 8;
    for (seed, rig) in (0..).zip(rigs(&[1, 2, 5])) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let views = [(); VIEWS].map(|()| zeros(9));
        let pair = |_| (rng.usize(..VIEWS), rng.usize(..VIEWS), rng.u64(..100));
        let adds: Vec<_> = (0..60).map(pair).filter(|add| add.0 != add.1).collect();
        let steps = adds.iter().enumerate().map(|(n, &(from, to, amount))| {
            let conflicts = |&m: &usize| [from, to].contains(&adds[m].1) || adds[m].0 == to;
            let after: Vec<_> = (0..n).filter(conflicts).collect();
            step(rig.add(&views[from], &views[to], amount), &after, &[])
        });
        let graph = rig
            .device
            .build_graph(&Vec::from_iter(steps), None)
            .unwrap();
        let (mut expected, mut last) = ([0; VIEWS], None);
        for _ in 0..50 {
            last = Some(rig.run(&graph, &views.each_ref(), after(last.as_slice())));
            for &(from, to, amount) in &adds {
                expected[to] = expected[from] + amount;
            }
        }
        assert_eq!(finish(&last.unwrap()).rounds, 0);
        let found = views.each_ref().map(contents::<u64>);
        assert_eq!(found, expected.map(|word| [word; 9]), "seed {seed}");
    }
}

#[test]
fn an_update_changes_only_later_runs() {
    for rig in rigs(&[2]) {
        let (from, old, new) = (zeros(3), zeros(1), zeros(3));
        let steps = |to, amount| [step(rig.add(&from, to, amount), &[], &[])];
        let graph = rig.device.build_graph(&steps(&old, 1), None).unwrap();
        let (rendezvous, held) = rig.hold();
        let earlier = rig.run(&graph, &[&from, &old], after(&[held]));
        (rig.device.update_graph(&graph, &steps(&new, 2), None)).unwrap();
        let later = rig.run(&graph, &[&from, &new], after(&[earlier]));
        drop(graph);
        rendezvous.join();
        finish(&later);
        assert_eq!((first(&old), contents::<u64>(&new)), (1, vec![2; 3]));
    }
}

#[test]
fn each_step_is_sound_or_spoilt_by_itself() {
    for rig in rigs(&[1, 3]) {
        let views = [(); 7].map(|()| zeros(1));
        let mark = |n: usize| rig.add(&views[0], &views[n], 1);
        let steps = [
            step(rig.fail(), &[], &[]),
            step(mark(1), &[0], &[]),
            step(mark(2), &[1], &[0]),
            step(mark(3), &[2], &[2]),
            step(None, &[3], &[]),
            step(mark(5), &[4], &[1]),
            step(mark(6), &[], &[]),
            step(rig.require(&views[0], 0), &[], &[]),
        ];
        let graph = rig.device.build_graph(&steps, None).unwrap();
        let failed = [rig.queue(rig.fail(), after(&[]))];
        let guards = [guard(6, &failed[0], 0)];
        let run = rig.run(&graph, &views.each_ref(), guarded(&failed, &guards));
        assert_eq!(culprits(&finish(&run)), [(0, FAIL), (7, REQUIRE)]);
        assert_eq!(views.each_ref().map(first), [0, 1, 0, 0, 0, 1, 0]);
        let sound = (0..steps.len()).filter(|&step| !spoils(&rig, &run, step));
        assert_eq!(Vec::from_iter(sound), [1, 5]);

        let again = rig.run(&graph, &views.each_ref(), after(&[]));
        assert!(!spoils(&rig, &again, 6), "a run starts afresh");
    }
}
