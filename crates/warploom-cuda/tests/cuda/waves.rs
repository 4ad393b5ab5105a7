//! A launch with waves is one step, however it is launched.

use std::ptr::null_mut;

use cudarc::driver::sys;
use warploom_hal::{Device, Error, Order, Share, Stream, Timing, Unit};
use warploom_ir::{BinaryOp, CompareOp, Op, Reach};

use crate::build::{Build, index};
use crate::gate::{Gate, PATIENCE};
use crate::harness::{Gpu, KERNEL_ID, after, child, faults, is_child, passed, refusal};
use crate::kernels::{Directed, append, chain, countdown, step};
use crate::meetings::seated;
use crate::nests::{Buffers, ROOT_BLOCKS, SOUND, nest, nesting, sign, signers, tallied, tally};
use crate::units::stream;

/// A child has no block, one, or more than any GPU holds at once.
const PLAN: [[u64; 2]; 4] = [[1, 2], [0, 0], [9001, 0], [3, 1]];
const SHORT_PLAN: [[u64; 2]; 1] = [[5, 4]];

fn times(runs: u64, plan: &[[u64; 2]]) -> Vec<u64> {
    tallied(plan).iter().map(|sum| sum * runs).collect()
}

#[test]
fn each_launch_runs_its_own_waves_with_no_help_from_the_host() {
    let Some((gpu, tally)) = nesting(Gpu::alone(), &tally()) else {
        return;
    };
    let plans = [&PLAN[..], &[], &SHORT_PLAN, &PLAN[2..]];
    let buffers = plans.map(|plan| Buffers::for_tally(&gpu, plan));
    let gate = Gate::shut(&gpu);
    let mut last = [gate.event.clone()];
    for buffers in buffers.iter().flat_map(|buffers| [buffers; 2]) {
        last = [gpu.run(buffers.launch(&tally, SOUND), after(&last))];
    }
    gate.open();
    for (buffers, plan) in buffers.iter().zip(plans) {
        assert_eq!(gpu.fetch::<u64>(&buffers.out, &last), times(2, plan));
    }
}

#[test]
fn a_launch_does_not_wait_for_an_earlier_one_of_its_program() {
    let Some((gpu, tally)) = nesting(Gpu::alone(), &tally()) else {
        return;
    };
    let [held, free] = [(); 2].map(|()| Buffers::for_tally(&gpu, &SHORT_PLAN));
    let gate = Gate::shut(&gpu);
    let first = gpu.run(held.launch(&tally, SOUND), after(gate.events()));
    let timed = Order {
        timing: Timing::On,
        ..Order::default()
    };
    let time = gpu.run(free.launch(&tally, SOUND), timed).report();
    let time = time.unwrap().time.unwrap();
    assert!(time.start < time.end && time.end - time.start < PATIENCE);
    assert_eq!(gpu.fetch::<u64>(&free.out, &[]), tallied(&SHORT_PLAN));
    gate.open();
    assert_eq!(gpu.fetch::<u64>(&held.out, &[first]), tallied(&SHORT_PLAN));
}

#[test]
fn steps_of_a_graph_have_their_own_waves_and_can_be_updated() {
    let Some((gpu, tally)) = nesting(Gpu::open(), &tally()) else {
        return;
    };
    let steps = |a: &Buffers, b: &Buffers| {
        [
            step(a.launch(&tally, SOUND), &[], &[]),
            step(b.launch(&tally, SOUND), &[], &[]),
            step(a.launch(&tally, SOUND), &[0, 1], &[0]),
        ]
    };
    let plans = [&PLAN[..], &SHORT_PLAN, &PLAN[..2]];
    let [a, b, c] = plans.map(|plan| Buffers::for_tally(&gpu, plan));
    let graph = gpu.0.build_graph(&steps(&a, &b), None).unwrap();
    let views = [a.views(), b.views(), c.views()].concat();
    let first = [gpu.run_graph(&graph, &views, Order::default())];
    gpu.0.update_graph(&graph, &steps(&c, &a), None).unwrap();
    let second = [gpu.run_graph(&graph, &views, after(&first))];
    assert_eq!(
        [a, b, c].map(|buffers| gpu.fetch::<u64>(&buffers.out, &second)),
        [times(3, plans[0]), times(1, plans[1]), times(2, plans[2])]
    );
}

#[test]
fn each_round_of_a_loop_runs_the_waves_until_one_fails() {
    let Some((gpu, tally)) = nesting(Gpu::open(), &tally()) else {
        return;
    };
    let (countdown, buffers) = (gpu.load(&countdown()), Buffers::for_tally(&gpu, &PLAN));
    let (left, flag) = (gpu.filled(&[3u64]), gpu.filled(&[1u8]));
    let count = countdown.on(1, &[], &[&left, &flag]);
    let steps = [
        step(buffers.launch(&tally, SOUND), &[], &[]),
        step(count, &[], &[]),
    ];
    let graph = gpu.0.build_graph(&steps, Some(&flag)).unwrap();
    let views = [&buffers.views()[..], &[&left, &flag]].concat();
    let run = gpu.run_graph(&graph, &views, Order::default());
    assert_eq!(run.report().unwrap().rounds, 3);
    assert_eq!(gpu.fetch::<u64>(&buffers.out, &[]), times(3, &PLAN));

    let (steps, always) = (chain([buffers.launch(&tally, [4, 4])]), gpu.filled(&[1u8]));
    let graph = gpu.0.build_graph(&steps, Some(&always)).unwrap();
    let views = [&buffers.views()[..], &[&always]].concat();
    let report = gpu.run_graph(&graph, &views, Order::default()).report();
    assert_eq!(report.map(|end| (end.rounds, end.faults.len())), Ok((1, 1)));
}

#[test]
fn waves_run_on_any_unit_alone_in_a_graph_or_in_a_stream_task() {
    let Some((gpu, tally)) = nesting(Gpu::open(), &tally()) else {
        return;
    };
    let mut raw = null_mut();
    // SAFETY: the load left the context current.
    unsafe { sys::cuStreamCreate(&mut raw, 1) }
        .result()
        .unwrap();
    let streams = [stream(3), Share::Stream(raw.expose_provenance())];
    let mut units = Vec::<Unit>::from(streams.map(|share| gpu.unit(&[share])));
    units.extend(gpu.halves().into_iter().flatten());
    for unit in &units {
        let buffers = Buffers::for_tally(&gpu, &PLAN);
        let launch = || buffers.launch(&tally, SOUND).at(unit);
        let alone = [gpu.run(launch(), Order::default())];
        let graph = gpu.0.build_graph(&chain([launch()]), None).unwrap();
        let run = [gpu.run_graph(&graph, &buffers.views(), after(&alone))];
        let mut call = |stream: &dyn Stream| {
            // SAFETY: each uses only the call's buffers, and the stream puts them in order.
            (0..2).for_each(|_| unsafe { stream.launch(launch()) }.unwrap());
        };
        let called = gpu.on_stream(Some(unit), &mut call, &buffers.views(), after(&run));
        assert_eq!(gpu.fetch::<u64>(&buffers.out, &[called]), times(4, &PLAN));
    }
}

#[test]
fn a_root_may_meet_at_a_grid_barrier_if_it_fits_but_has_no_seat() {
    let kernel = nest(signers(), |builder, arguments, position| {
        sign(builder, arguments, position);
        if position == 0 {
            builder.push(Op::Barrier(Reach::Places));
            let sum = builder.load(arguments.out, index(0));
            let rest = builder.binary(BinaryOp::Rem, sum, index(tallied(&[])[0]));
            let all_have_signed = builder.compare(CompareOp::Eq, rest, index(0));
            builder.check(all_have_signed, &[]);
        }
    });
    let Some((gpu, program)) = nesting(Gpu::open(), &kernel) else {
        return;
    };
    let buffers = Buffers::for_tally(&gpu, &SHORT_PLAN);
    let launch = || buffers.launch(&program, SOUND);
    let alone = [gpu.run(launch(), Order::default())];
    let graph = gpu.0.build_graph(&chain([launch(), launch()]), None);
    let run = [gpu.run_graph(&graph.unwrap(), &buffers.views(), after(&alone))];
    assert_eq!((faults(&alone[0]), faults(&run[0])), (vec![], vec![]));
    assert_eq!(gpu.fetch::<u64>(&buffers.out, &run), times(3, &SHORT_PLAN));

    // SAFETY: neither is queued.
    let refusal = |launch| refusal(unsafe { gpu.0.launch(launch, Order::default()) });
    let crowd = program.on(ROOT_BLOCKS << 20, &SOUND, &buffers.views());
    assert!(refusal(crowd).contains("blocks at once"));
    assert_eq!(
        refusal(seated(launch(), &gpu.0.meeting(2).unwrap(), 0)),
        "`root` cannot meet other places, as it launches kernels"
    );
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_driver_for_12_0_refuses_waves() {
    if !is_child() {
        let mut command = child();
        command
            .arg("--ignored")
            .env("WARPLOOM_EMULATE_DRIVER", "12000");
        passed(command.output().unwrap());
        return;
    }
    let gpu = Gpu::open().unwrap();
    let why = "nested launches need CUDA 12.4, as they run in a graph that loops (a loop in a graph \
               needs CUDA 12.4, but the driver supports 12.0)";
    let refused = gpu.0.compile(&tally(), KERNEL_ID);
    assert_eq!(refused.err(), Some(Error::Unavailable(why.to_owned())));
    assert!(gpu.0.compile(&append(), KERNEL_ID).is_ok());
}
