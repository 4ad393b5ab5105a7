//! What comes back from the members of a launch with waves, and what a fault or a guard stops.

use std::slice;

use warploom_hal::{Cause, Device, Event, Fault, KernelId, Order};
use warploom_ir::{BinaryOp, CompareOp, MemoryOrder, Op, Piece, Type, Waves};

use crate::build::{Build, THREAD, index};
use crate::gate::Gate;
use crate::guards::is_sound;
use crate::harness::{self, Gpu, KERNEL_ID, after, faults, guard, guarded, is_child, passed};
use crate::kernels::{FAIL, append, chain, step};
use crate::nests::{BLOCK, Buffers, SOUND, child, nest, nesting, tallied, tally};
use crate::prints::{Heard, print};

const PLAN: [[u64; 2]; 3] = [[1, 2], [3, 4], [5, 6]];

fn id(position: u64) -> KernelId {
    KernelId(KERNEL_ID.0 + position as u32)
}

fn only_fault(work: &Event) -> (usize, Fault) {
    let [fault] = faults(work).try_into().unwrap();
    fault
}

#[test]
fn a_fault_names_its_member_and_nothing_begins_after_it() {
    let Some((gpu, tally)) = nesting(Gpu::open(), &tally()) else {
        return;
    };
    let append = gpu.load(&append());
    let [root, open, steer, first, second] = tallied(&PLAN[..1]).try_into().unwrap();
    // A child's sibling may or may not have run, so it has no blocks in that wave.
    let cases = [
        ([1, 0], PLAN, [0; 5]),
        ([0, 0], PLAN, [0, open, 0, 0, 0]),
        ([2, 0], PLAN, [root, open, 0, 0, 0]),
        ([2, 1], PLAN, [root, open, 1, first, second]),
        (
            [4, 2],
            [PLAN[0], [0, 4], PLAN[2]],
            [root, open, steer, first, second],
        ),
    ];
    for (failing, plan, expected) in cases {
        let [alone, stepped] = [(); 2].map(|()| Buffers::for_tally(&gpu, &plan));
        let steps = [
            step(None, &[], &[]),
            step(stepped.launch(&tally, failing), &[], &[]),
        ];
        let graph = gpu.0.build_graph(&steps, None).unwrap();
        let work = [
            gpu.run(alone.launch(&tally, failing), Order::default()),
            gpu.run_graph(&graph, &stepped.views(), Order::default()),
        ];
        for (index, buffers) in [&alone, &stepped].into_iter().enumerate() {
            assert!(!is_sound(&gpu, &append, &work[index], index)());
            let (step, fault) = only_fault(&work[index]);
            assert_eq!((step, fault.kernel), (index, id(failing[0])));
            assert_eq!(fault.values[..2], failing);
            assert_eq!(gpu.fetch::<u64>(&buffers.out, &[]), expected);
        }
        // The same stream, graph and queue serve a sound launch.
        let again = gpu.run(alone.launch(&tally, SOUND), Order::default());
        assert!(is_sound(&gpu, &append, &again, 0)());
        let sums = expected.iter().zip(tallied(&plan)).map(|(a, b)| a + b);
        assert_eq!(gpu.fetch::<u64>(&alone.out, &[]), Vec::from_iter(sums));
    }
}

#[test]
fn a_spoilt_guard_skips_every_member_whatever_the_queue_holds() {
    let Some((gpu, tally)) = nesting(Gpu::alone(), &tally()) else {
        return;
    };
    let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let buffers = Buffers::for_tally(&gpu, &PLAN);
    let launch = || buffers.launch(&tally, SOUND);
    let graph = gpu.0.build_graph(&chain([launch(), launch()]), None);
    let gate = Gate::shut(&gpu);
    let failed = [gpu.run(append.on(1, &[FAIL], &[&number]), after(gate.events()))];
    let guards = [guard(0, &failed[0], 0)];
    let alone = gpu.run(launch(), guarded(&failed, &guards));
    let order = guarded(slice::from_ref(&alone), &guards);
    let run = gpu.run_graph(&graph.unwrap(), &buffers.views(), order);
    gate.open();
    for (work, step) in [(&alone, 0), (&run, 0), (&run, 1)] {
        assert!(faults(work).is_empty() && !is_sound(&gpu, &append, work, step)());
    }
    assert_eq!(gpu.fetch::<u64>(&buffers.out, &[]), [0; 5]);
}

#[test]
fn a_childs_fault_has_its_block_in_the_wave() {
    const LATE: u64 = 20_011;
    let fails = |threads, is_together| {
        child(threads, |builder, _| {
            if is_together {
                builder.push(Op::BLOCK_BARRIER);
            }
            let rank = builder.rank();
            let failing = index(LATE * u64::from(threads) + 1);
            let holds = builder.compare(CompareOp::Ne, rank, failing);
            builder.check(holds, &[BLOCK; 3]);
        })
    };
    let kernel = nest(vec![fails(2, false), fails(3, true)], |_, _, _| {});
    let Some((gpu, program)) = nesting(Gpu::open(), &kernel) else {
        return;
    };
    for (position, plan) in [(3, [LATE + 1, 0]), (4, [0, LATE + 1])] {
        let launch = Buffers::new(&gpu, &plan, 1).launch(&program, SOUND);
        let (_, fault) = only_fault(&gpu.run(launch, Order::default()));
        assert_eq!((fault.kernel, fault.cause), (id(position), Cause::Check(0)));
        assert_eq!((fault.block, fault.thread), (LATE, 1));
        assert_eq!(fault.values[..3], [LATE; 3]);
    }
}

#[test]
fn a_fault_soon_ends_the_other_blocks_and_those_that_wait_for_it() {
    // Thread 0 of block 0 fails, so it never sets the flag on which its neighbour spins.
    let apart = child(2, |builder, arguments| {
        let rank = builder.rank();
        let holds = builder.compare(CompareOp::Ne, rank, index(0));
        builder.check(holds, &[]);
        let flag = builder.checked(arguments.out, index(0));
        let waits = builder.compare(CompareOp::Eq, rank, index(1));
        builder.when(waits, |builder| {
            builder.repeat(|builder, exit| {
                let seen = builder.atomic_load(flag, MemoryOrder::Relaxed);
                let is_clear = builder.compare(CompareOp::Eq, seen, index(0));
                builder.break_unless(is_clear, exit);
            });
        });
    });
    // No turn starts with a thread missing, or this would leave a mark.
    let together = child(2, |builder, arguments| {
        let slots = builder.shared(Type::U64, index(2));
        builder.store(slots, THREAD, BLOCK);
        builder.push(Op::BLOCK_BARRIER);
        let other = builder.binary(BinaryOp::Xor, THREAD, index(1));
        let theirs = builder.load(slots, other);
        let differs = builder.compare(CompareOp::Ne, theirs, BLOCK);
        builder.when(differs, |builder| {
            builder.store(arguments.out, index(0), index(1))
        });
        let rank = builder.rank();
        let holds = builder.compare(CompareOp::Ne, rank, index(0));
        builder.check(holds, &[]);
    });
    let kernel = nest(vec![apart, together], |_, _, _| {});
    let Some((gpu, program)) = nesting(Gpu::open(), &kernel) else {
        return;
    };
    for (position, plan) in [(3, [Waves::MOST_BLOCKS, 0]), (4, [0, 1 << 32])] {
        let buffers = Buffers::new(&gpu, &plan, 1);
        let (_, fault) = only_fault(&gpu.run(buffers.launch(&program, SOUND), Order::default()));
        assert_eq!((fault.kernel, fault.block), (id(position), 0));
        assert_eq!(gpu.fetch::<u64>(&buffers.out, &[]), [0]);
    }
}

#[test]
fn members_are_heard_in_order_through_the_roots_sites() {
    let heard = Heard::default();
    let speaker = child(1, |builder, _| heard.print(builder, &[index(3)]));
    let mut kernel = nest(vec![speaker], |builder, _, position| {
        if position != 0 {
            heard.print(builder, &[index(position as u64)]);
        }
    });
    kernel.print_sites = kernel.waves.as_ref().unwrap().open.print_sites.clone();
    let Some((gpu, program)) = nesting(Gpu::open(), &kernel) else {
        return;
    };
    let buffers = Buffers::new(&gpu, &[2, 1], 1);
    let launch = || buffers.launch(&program, SOUND);
    let alone = [gpu.run(launch(), Order::default())];
    let graph = gpu.0.build_graph(&chain([launch(), launch()]), None);
    (gpu.run_graph(&graph.unwrap(), &buffers.views(), after(&alone))).wait();
    assert_eq!(heard.take().concat(), [1, 2, 3, 3, 2, 3, 2].repeat(3));
}

#[test]
fn a_childs_line_has_its_block_in_the_wave() {
    const LAST: u64 = 9000;
    let speaker = child(1, |builder, _| {
        let is_last = builder.compare(CompareOp::Eq, BLOCK, index(LAST));
        let stream = warploom_ir::Stream::Stderr;
        builder.when(is_last, |builder| {
            print(builder, stream, vec![Piece::Block], &[])
        });
    });
    let print_sites = speaker.print_sites.clone();
    let mut kernel = nest(vec![speaker], |_, _, _| {});
    kernel.print_sites = print_sites;
    let Some((gpu, program)) = nesting(Gpu::open(), &kernel) else {
        return;
    };
    if is_child() {
        let launch = Buffers::new(&gpu, &[LAST + 1], 1).launch(&program, SOUND);
        return gpu.run(launch, Order::default()).wait();
    }
    let [_, stderr] = passed(harness::child().output().unwrap());
    assert_eq!(stderr, LAST.to_string());
}
