//! What kernels print reaches the host whole, in order and in time.

use std::sync::{Arc, Mutex};
use std::{mem, thread};

use warploom_hal::{Capability, Cause, Device, Order};
use warploom_ir::{
    Access, Builder, CompareOp, Constant, Input, Kernel, MAX_MESSAGE_VALUES, Message, Op, Operand,
    Piece, PrintSite, Stream, Type,
};

use crate::build::{Build, THREAD, index};
use crate::harness::{Gpu, child, faults, is_child, passed};
use crate::kernels::{chain, countdown};
use crate::source::axpy;

pub fn print(builder: &mut Builder, stream: Stream, pieces: Vec<Piece>, values: &[Operand]) {
    let message = Message(pieces);
    let site = builder
        .kernel
        .print_sites
        .push(PrintSite { stream, message });
    let values = values.to_vec();
    builder.push(Op::Print { site, values });
}

/// The values of each line that the host has formatted. The lines themselves are empty.
#[derive(Clone, Default)]
pub struct Heard(Arc<Mutex<Vec<Vec<u64>>>>);

impl Heard {
    pub fn print(&self, builder: &mut Builder, values: &[Operand]) {
        let types = values.iter().map(|&value| builder.kernel.type_of(value));
        let lines = self.0.clone();
        let listen = Arc::new(move |values: &[u64]| {
            lines.lock().unwrap().push(values.to_vec());
            String::new()
        });
        let piece = Piece::Formatted(types.collect(), listen);
        print(builder, Stream::Stdout, vec![piece], values);
    }

    pub fn take(&self) -> Vec<Vec<u64>> {
        mem::take(&mut self.0.lock().unwrap())
    }
}

/// Prints its param, and then fails if that is 0.
fn echo(heard: &Heard) -> Kernel {
    let mut builder = Builder::new("echo", 1);
    let word = builder.param("word", Type::U64);
    builder.buffer("out", Type::U8, Access::ReadWrite);
    heard.print(&mut builder, &[word]);
    let holds = builder.compare(CompareOp::Ne, word, index(0));
    builder.check(holds, &[]);
    builder.finish()
}

#[test]
fn each_thread_is_heard_in_its_own_order() {
    let heard = Heard::default();
    let mut builder = Builder::new("count", 70);
    builder.buffer("out", Type::U8, Access::Overwrite);
    let rank = builder.rank();
    builder.count_to(index(4), |builder, round| {
        heard.print(builder, &[rank, round])
    });
    heard.print(&mut builder, &[rank]);
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    let mut out = gpu.allocate::<u8>(1);
    gpu.launch(&kernel, 3, &[], &mut [&mut out]);
    gpu.read::<u8>(&out).unwrap();
    let mut lines = heard.take();
    lines.sort_by_key(|line| line[0]);
    let own_lines = |rank| {
        (0..4)
            .map(move |round| vec![rank, round])
            .chain([vec![rank]])
    };
    assert_eq!(lines, (0..210).flat_map(own_lines).collect::<Vec<_>>());
}

#[test]
fn a_kernel_with_no_output_prints_any_values_until_it_fails() {
    let some: [Constant; 5] = [
        true.into(),
        (-3i8).into(),
        Constant::from_bits(Type::F16, 0xbc00),
        0.1f32.into(),
        (-0.1f64).into(),
    ];
    let values: Vec<_> = some.into_iter().cycle().take(MAX_MESSAGE_VALUES).collect();
    let heard = Heard::default();
    let mut builder = Builder::new("only_prints", 2);
    let is_first = builder.compare(CompareOp::Eq, THREAD, index(0));
    builder.check(is_first, &[]);
    heard.print(&mut builder, &[]);
    heard.print(
        &mut builder,
        &values.iter().map(|&value| value.into()).collect::<Vec<_>>(),
    );
    // Only the other thread's fault ends this.
    builder.repeat(|builder, _| builder.push(Op::BLOCK_BARRIER));
    let Some((gpu, [kernel])) = Gpu::with([&builder.finish()]) else {
        return;
    };
    gpu.launch(&kernel, 1, &[], &mut []).wait();
    assert_eq!(
        heard.take(),
        [vec![], values.iter().map(|value| value.bits()).collect()]
    );
}

#[test]
fn a_line_before_a_fault_is_heard_and_a_skipped_launch_is_silent() {
    let heard = Heard::default();
    let Some((gpu, [echo])) = Gpu::with([&echo(&heard)]) else {
        return;
    };
    let mut out = gpu.upload(&[0u8]);
    let [_, failed, skipped] = [1, 0, 2].map(|word| gpu.launch(&echo, 1, &[word], &mut [&mut out]));
    assert_eq!(faults(&skipped), []);
    assert_eq!(faults(&failed)[0].1.cause, Cause::Check(0));
    assert_eq!(heard.take(), [[1], [0]]);
}

#[test]
fn every_way_to_learn_of_a_launchs_end_shows_its_lines() {
    let heard = Heard::default();
    let Some((gpu, [echo, axpy])) = Gpu::with([&echo(&heard), &axpy()]) else {
        return;
    };
    let [mut x, mut y] = [(); 2].map(|()| gpu.upload(&[0f64; 256]));
    let mut echo_then_axpy = |word, y: &mut _| {
        gpu.launch(&echo, 1, &[word], &mut [&mut x]);
        gpu.launch(&axpy, 1, &[0], &mut [&mut x, y])
    };

    echo_then_axpy(1, &mut y).wait();
    assert_eq!(heard.take(), [[1]]);

    echo_then_axpy(2, &mut y);
    gpu.read::<f64>(&y).unwrap();
    assert_eq!(heard.take(), [[2]]);

    let event = echo_then_axpy(3, &mut y);
    while !event.is_done() {
        thread::yield_now();
    }
    assert_eq!(heard.take(), [[3]]);

    echo_then_axpy(4, &mut y);
    drop((gpu, event, y));
    assert_eq!(heard.take(), [[4]]);
}

#[test]
fn many_launches_from_many_threads_lose_no_line() {
    let heard = Heard::default();
    let Some((gpu, [echo])) = Gpu::with([&echo(&heard)]) else {
        return;
    };
    thread::scope(|scope| {
        for first in [100, 200, 300] {
            let (gpu, echo, heard) = (&gpu, &echo, &heard);
            scope.spawn(move || {
                let (words, mut out) = (first..first + 100, gpu.upload(&[0u8]));
                for word in words.clone() {
                    gpu.launch(echo, 1, &[word], &mut [&mut out]);
                }
                gpu.read::<u8>(&out).unwrap();
                let so_far = heard.0.lock().unwrap().concat();
                assert!(
                    so_far
                        .into_iter()
                        .filter(|word| words.contains(word))
                        .eq(words.clone())
                );
            });
        }
    });
}

#[test]
fn each_step_run_and_round_of_a_graph_is_heard_in_order() {
    let (first, second) = (Heard::default(), Heard::default());
    let Some((gpu, [one, other, countdown])) =
        Gpu::with([&echo(&first), &echo(&second), &countdown()])
    else {
        return;
    };
    let (out, flag, left) = (gpu.filled(&[0u8]), gpu.filled(&[1u8]), gpu.filled(&[3u64]));
    let steps = chain([
        one.on(1, &[1], &[&out]),
        other.on(1, &[2], &[&out]),
        one.on(1, &[3], &[&out]),
        countdown.on(1, &[], &[&left, &flag]),
    ]);
    let graph = gpu.0.build_graph(&steps[..3], None).unwrap();
    let runs = (0..40).map(|_| gpu.run_graph(&graph, &[&out], Order::default()));
    runs.collect::<Vec<_>>().iter().for_each(|run| run.wait());
    assert_eq!(first.take().concat(), [1, 3].repeat(40));
    assert_eq!(second.take().concat(), [2; 40]);

    if gpu.0.info().lack_of(Capability::DeviceLoops).is_none() {
        let graph = gpu.0.build_graph(&steps, Some(&flag)).unwrap();
        (gpu.run_graph(&graph, &[&out, &left, &flag], Order::default())).wait();
        assert_eq!(first.take().concat(), [1, 3].repeat(3));
    }
}

const FLOOD_LINES: u64 = 200_000;

/// One thread of the second block prints to stderr, and then more to stdout than there is room for.
fn flood() -> Kernel {
    let text = |text: &str| Piece::Text(text.to_owned());
    let mut builder = Builder::new("flood", 3);
    let rank = builder.rank();
    let is_last = builder.compare(CompareOp::Eq, rank, index(5));
    builder.when(is_last, |builder| {
        let pieces = vec![
            text("%n \"é\" "),
            Piece::Block,
            Piece::Thread,
            Piece::Value(Type::U64),
            text("\n"),
        ];
        print(builder, Stream::Stderr, pieces, &[Input::BlockCount.into()]);
        builder.count_to(index(FLOOD_LINES), |builder, n| {
            let pieces = vec![text("\nline "), Piece::Value(Type::U64), text("\n")];
            print(builder, Stream::Stdout, pieces, &[n]);
        });
    });
    builder.finish()
}

#[test]
fn a_flood_is_cut_short_and_the_loss_is_counted() {
    let Some((gpu, [flood])) = Gpu::with([&flood()]) else {
        return;
    };
    if is_child() {
        return gpu.launch(&flood, 2, &[], &mut []).wait();
    }

    // Only another process's streams can be read.
    let [stdout, stderr] = passed(child().output().unwrap());
    let numbers = stdout.lines().filter_map(|line| line.strip_prefix("line "));
    let kept: Vec<u64> = numbers.map(|n| n.parse().unwrap()).collect();
    assert!(kept.len() > 100_000 && kept.iter().copied().eq(0..kept.len() as u64));
    assert_eq!(
        stderr,
        format!(
            "%n \"é\" 122\nwarploom: {} lines were lost from what kernel `flood` printed, as a \
             launch on CUDA has 4 MiB for its prints; print from fewer threads\n",
            FLOOD_LINES - kept.len() as u64
        )
    );
}

#[test]
fn a_print_that_was_optimised_away_leaves_no_trace() {
    let mut kernel = axpy();
    kernel.print_sites = echo(&Heard::default()).print_sites;
    assert!(!warploom_cuda::source(&kernel).contains("print"));
}
