//! How faults travel between launches.

use warploom_hal::{Cause, Guard};

use super::rig::*;
use crate::harness::finish;

#[test]
fn a_kernel_with_no_buffer_reports_its_lowest_block_that_fails() {
    for rig in rigs(&[1, 3]) {
        let report = finish(&rig.queue(rig.fail(), after(&[])));
        assert_eq!(culprits(&report), [(0, FAIL)]);
        let (_, fault) = &report.faults[0];
        assert_eq!((fault.cause, fault.block), (Cause::Check(0), 3));
    }
}

#[test]
fn a_fault_spoils_queued_work_along_guards_and_not_along_the_order() {
    for rig in rigs(&[1, 3]) {
        let (rendezvous, held) = rig.hold();
        let mut chain = vec![rig.queue(rig.fail(), after(&[held]))];
        // Each follows the one before it, and is guarded by the one named here.
        let outs = [Some(0), None, Some(1), Some(2)].map(|source| {
            let (out, guards) = (zeros(1), source.map(|n: usize| guard(0, &chain[n], 0)));
            let order = guarded(&chain[chain.len() - 1..], guards.as_slice());
            chain.push(rig.queue(rig.add(&zeros(1), &out, 1), order));
            out
        });
        rendezvous.join();
        let faults: Vec<_> = chain.iter().map(|e| finish(e).faults.len()).collect();
        assert_eq!(faults, [1, 0, 0, 0, 0]);
        assert_eq!(outs.each_ref().map(first), [0, 1, 0, 1]);
    }
}

#[test]
fn a_source_that_has_ended_still_decides() {
    for rig in rigs(&[2]) {
        for (bound, fails) in [(0, true), (1, false)] {
            let source = rig.queue(rig.require(&zeros(1), bound), after(&[]));
            finish(&source);
            assert_eq!(spoils(&rig, &source, 0), fails);
        }
    }
}

#[test]
fn a_guard_with_no_source_spoils_for_certain() {
    for rig in rigs(&[2]) {
        let guards = [Guard {
            step: 0,
            source: None,
        }];
        let skipped = rig.queue(rig.fail(), guarded(&[], &guards));
        assert_eq!(finish(&skipped).faults, []);
        assert!(spoils(&rig, &skipped, 0));
    }
}
