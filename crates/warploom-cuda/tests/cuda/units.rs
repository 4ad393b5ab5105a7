//! Green contexts and streams: what cuts give, and that work stays where it is sent.

use std::collections::BTreeSet;
use std::ptr::null_mut;

use cudarc::driver::sys;
use warploom_cuda::partition;
use warploom_hal::{
    Cut, Device, Error, ForeignShape, Launch, Order, Parameter, Parts, Share, Stream, Unit,
};

use crate::gate::Gate;
use crate::harness::{Gpu, after, child, is_child, lacks, passed, refusal};
use crate::kernels::{Directed, ONE_THREAD, append, chain, countdown, foreign_launch};

pub fn half(number: u32) -> Share {
    Share::Part(Cut::Split(2), number)
}

pub fn stream(number: u32) -> Share {
    Share::Part(Cut::Streams, number)
}

pub fn processors(path: &[Share]) -> u32 {
    partition(0, path, Cut::Streams).unwrap().processors[0]
}

impl Gpu {
    pub fn unit(&self, path: &[Share]) -> Unit {
        // SAFETY: the tests' streams are never destroyed.
        unsafe { self.0.unit(path) }.unwrap()
    }

    /// The GPU as two green contexts, if the driver has them.
    pub fn halves(&self) -> Option<[Unit; 2]> {
        if let Err(Error::Unavailable(why)) = partition(0, &[], Cut::Split(2)) {
            return lacks(why);
        }
        Some([0, 1].map(|number| self.unit(&[half(number)])))
    }

    /// The address of the stream that a unit lends.
    fn lent(&self, unit: Option<&Unit>) -> usize {
        let mut address = 0;
        let mut call = |stream: &dyn Stream| address = stream.raw().expose_provenance();
        self.on_stream(unit, &mut call, &[], Order::default())
            .wait();
        address
    }
}

#[test]
fn cuts_account_for_every_multiprocessor() {
    let Some(gpu) = Gpu::open() else { return };
    let Some(_) = gpu.halves() else { return };
    for path in [&[][..], &[half(1)]] {
        let all = processors(path);
        for cut in [Cut::Green(8), Cut::Green(all), Cut::Split(1), Cut::Split(2)] {
            let parts = partition(0, path, cut).unwrap();
            assert_eq!(parts.processors.iter().sum::<u32>() + parts.left_over, all);
            match cut {
                Cut::Green(least) => assert!(parts.processors.iter().all(|&sms| sms >= least)),
                _ => assert_eq!(Cut::Split(parts.processors.len() as u32), cut),
            }
            let last = Share::Part(cut, parts.processors.len() as u32 - 1);
            assert_eq!(
                Some(&processors(&[path, &[last]].concat())),
                parts.processors.last()
            );
            assert_eq!(partition(0, path, cut), Ok(parts));
        }
    }
    let streams = |path: &[Share]| partition(0, path, Cut::Streams).unwrap().processors;
    assert_eq!(streams(&[]), [processors(&[]); 8]);
    assert_eq!(streams(&[half(0)]), [processors(&[half(0)]); 4]);
    assert_eq!(streams(&[half(0), stream(3)]), [processors(&[half(0)])]);
}

#[test]
fn a_cut_that_cannot_be_made_is_refused_with_the_numbers() {
    let Some(gpu) = Gpu::open() else { return };
    let Some(_) = gpu.halves() else { return };
    let all = processors(&[]);
    let cases: [(&[Share], _, _); 8] = [
        (
            &[],
            Cut::Green(9999),
            format!("{all} SMs give no green context of 9999"),
        ),
        (&[], Cut::Green(0), format!("ask for 1 to {all}")),
        (
            &[],
            Cut::Split(all),
            format!("{all} SMs cannot be split into {all}"),
        ),
        (&[], Cut::Split(0), "cannot be split into 0".into()),
        (&[half(2)], Cut::Streams, "no part 2, only 0 to 1".into()),
        (
            &[stream(0)],
            Cut::Split(2),
            "a stream cannot be divided".into(),
        ),
        (
            &[half(0), Share::Stream(0)],
            Cut::Streams,
            "no part of another".into(),
        ),
        (
            &[Share::Stream(2)],
            Cut::Streams,
            "another stream on each thread".into(),
        ),
    ];
    for (path, cut, cause) in cases {
        let text = refusal(partition(0, path, cut));
        assert!(text.contains(&cause), "{text}");
    }
}

const WHERE: &str = r#"
    extern "C" __global__ void where(unsigned* ids) {
        unsigned id;
        asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
        ids[blockIdx.x] = id;
    }
"#;

#[test]
fn a_kernel_stays_inside_its_green_context_however_it_is_launched() {
    const BLOCKS: usize = 4096;
    let Some(gpu) = Gpu::open() else { return };
    let Some(halves) = gpu.halves() else { return };
    let program = gpu.load_cuda(WHERE, "where", &[Parameter::Pointer]);
    let countdown = gpu.load(&countdown());
    let shape = ForeignShape {
        grid: [BLOCKS as u32, 1, 1],
        ..ONE_THREAD
    };
    let used = |unit: &Unit| {
        let ids = [(); 5].map(|()| gpu.filled(&[u32::MAX; BLOCKS]));
        let launch = |way: usize| foreign_launch(&program, shape, &[], &[&ids[way]]).at(unit);
        let none = Order::default();
        let mut work = vec![gpu.run(launch(0), none)];

        let graph = gpu.0.build_graph(&chain([launch(1)]), None).unwrap();
        work.push(gpu.run_graph(&graph, &[&ids[1]], none));
        gpu.0
            .update_graph(&graph, &chain([launch(2)]), None)
            .unwrap();
        work.push(gpu.run_graph(&graph, &[&ids[2]], none));

        // SAFETY: the call has the launch's one buffer to itself.
        let mut call = |stream: &dyn Stream| unsafe { stream.launch(launch(3)) }.unwrap();
        work.push(gpu.on_stream(Some(unit), &mut call, &[&ids[3]], none));

        let (left, flag) = (gpu.filled(&[2u64]), gpu.filled(&[1u8]));
        let steps = chain([launch(4), countdown.on(1, &[], &[&left, &flag]).at(unit)]);
        let graph = gpu.0.build_graph(&steps, Some(&flag)).unwrap();
        work.push(gpu.run_graph(&graph, &[&ids[4], &left, &flag], none));
        let fetch = |ids| gpu.fetch::<u32>(ids, &work);
        ids.iter().flat_map(fetch).collect::<BTreeSet<_>>()
    };
    let [first, second] = halves.each_ref().map(used);
    assert!(first.is_disjoint(&second), "{first:?} and {second:?}");
    assert!(first.len().max(second.len()) <= processors(&[half(0)]) as usize);

    let quarter = [half(1), half(0)];
    let inner = used(&gpu.unit(&quarter));
    assert!(inner.is_disjoint(&first) && inner.len() <= processors(&quarter) as usize);
}

#[test]
fn work_is_ordered_across_units() {
    let Some(gpu) = Gpu::alone() else { return };
    let Some([first, second]) = gpu.halves() else {
        return;
    };
    let others = [&[stream(5)][..], &[half(0), stream(1)]].map(|path| gpu.unit(path));
    let (append, number) = (gpu.load(&append()), gpu.filled(&[0u64]));
    let gate = Gate::shut(&gpu);
    let mut last = gate.event.clone();
    for (digit, unit) in (1..).zip([&first, &second, &others[0], &others[1], &second]) {
        last = gpu.run(append.on(1, &[digit], &[&number]).at(unit), after(&[last]));
    }
    gate.open();
    assert_eq!(gpu.fetch::<u64>(&number, &[last]), [12345]);
}

#[test]
fn a_stream_unit_is_one_stream_of_its_pool() {
    let Some(gpu) = Gpu::open() else { return };
    let Some([first, _]) = gpu.halves() else {
        return;
    };
    let pool = |path: &[Share], size| {
        let lent = |number| gpu.lent(Some(&gpu.unit(&[path, &[stream(number)]].concat())));
        (0..size).map(lent).collect::<BTreeSet<_>>()
    };
    let (whole, green) = (pool(&[], 8), pool(&[half(0)], 4));
    assert_eq!((whole.len(), green.len()), (8, 4));
    assert!(whole.is_disjoint(&green));
    assert_eq!(pool(&[half(0)], 4), green);
    assert!(whole.contains(&gpu.lent(None)) && green.contains(&gpu.lent(Some(&first))));

    // To name it by its address is to name a stream of that green context.
    let address = *green.first().unwrap();
    assert_eq!(
        processors(&[Share::Stream(address)]),
        processors(&[half(0)])
    );
}

#[test]
fn work_on_a_callers_stream_keeps_that_streams_order() {
    let Some(gpu) = Gpu::open() else { return };
    let (append, number, mut raw) = (gpu.load(&append()), gpu.filled(&[0u64]), null_mut());
    let address = gpu.foreign().address(&number.buffer);
    // SAFETY: the copy left the context current.
    unsafe { sys::cuStreamCreate(&mut raw, 1) }
        .result()
        .unwrap();
    let path = [Share::Stream(raw.expose_provenance())];
    let unit = gpu.unit(&path);
    assert_eq!(Share::Stream(gpu.lent(Some(&unit))), path[0]);
    let one = Parts {
        processors: vec![processors(&[])],
        left_over: 0,
    };
    assert_eq!(partition(0, &path, Cut::Streams), Ok(one));

    let launch = |digit| -> Launch { append.on(1, &[digit], &[&number]).at(&unit) };
    let graph = gpu.0.build_graph(&chain([launch(3)]), None).unwrap();
    // SAFETY: the byte is in the buffer, which only this stream uses.
    unsafe { sys::cuMemsetD8Async(address, 1, 1, raw) }
        .result()
        .unwrap();
    gpu.run(launch(2), Order::default());
    let last = gpu.run_graph(&graph, &[&number], Order::default());
    assert_eq!(gpu.fetch::<u64>(&number, &[last]), [123]);
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_h100_is_cut_as_a_real_one_is() {
    if !is_child() {
        passed(
            child()
                .arg("--ignored")
                .env("WARPLOOM_EMULATE_SMS", "132")
                .output()
                .unwrap(),
        );
        return;
    }
    let cuts = [
        (Cut::Green(8), 15, 8),
        (Cut::Green(12), 8, 16),
        (Cut::Green(66), 1, 72),
        (Cut::Split(2), 2, 66),
        (Cut::Split(4), 4, 32),
        (Cut::Split(5), 5, 26),
    ];
    for (cut, count, each) in cuts {
        let (processors, left_over) = (vec![each; count], 132 - each * count as u32);
        assert_eq!(
            partition(0, &[], cut),
            Ok(Parts {
                processors,
                left_over
            })
        );
    }
}

#[test]
#[ignore = "needs the emulator"]
fn emulated_driver_for_12_0_has_streams_but_no_green_contexts() {
    if !is_child() {
        passed(
            child()
                .arg("--ignored")
                .env("WARPLOOM_EMULATE_DRIVER", "12000")
                .output()
                .unwrap(),
        );
        return;
    }
    let text = partition(0, &[], Cut::Green(8)).unwrap_err().to_string();
    assert!(
        text.contains("CUDA 12.5") && text.ends_with("supports 12.0"),
        "{text}"
    );
    let gpu = Gpu::open().unwrap();
    let address = gpu.lent(Some(&gpu.unit(&[stream(1)])));
    assert_eq!(processors(&[Share::Stream(address)]), processors(&[]));
}
