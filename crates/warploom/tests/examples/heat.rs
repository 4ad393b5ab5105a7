//! The heat solver.

use crate::launcher::{CUDA, CUDA_HALVES, JIT, JIT_HALVES, SIMULATED, Target, WGPU, WGPU_HALVES};
use crate::run::run;

const SIZE: usize = 45;

fn small(settings: &str, options: &str) -> crate::run::Run {
    run(&format!(
        "{settings} heat --size {SIZE} --replays 6 {options}"
    ))
}

fn cools_under_one_graph_in_both_modes(options: &str) {
    for mode in ["stream", "graph"] {
        let run = small(&format!("WARPLOOM_MODE={mode}"), options);
        assert!(run.number("error") < 1e-12);
        assert_eq!(run.word("graphs"), "1");
    }
}

#[test]
fn it_cools_on_the_cpu() {
    cools_under_one_graph_in_both_modes(&format!("--place {}", JIT.place));
}

#[test]
fn it_cools_on_a_simulated_device_that_just_holds_it() {
    cools_under_one_graph_in_both_modes("--place sim:0 --memory-limit 34kB");
}

#[test]
fn it_cools_on_cuda() {
    if CUDA.is_here() {
        cools_under_one_graph_in_both_modes(&format!("--place {}", CUDA.place));
    }
}

/// Both halves are in one memory, so there is nothing to copy.
fn cools_on_halves_in_both_modes(halves: Target) {
    if halves.is_here() {
        for mode in ["stream", "graph"] {
            let place = format!("--place {}", halves.place.replace(' ', ""));
            let run = small(&format!("WARPLOOM_MODE={mode}"), &place);
            assert!(run.number("error") < 1e-12);
            assert_eq!([run.word("uploaded"), run.word("downloaded")], ["0"; 2]);
        }
    }
}

#[test]
fn it_cools_on_two_sets_of_workers() {
    cools_on_halves_in_both_modes(JIT_HALVES);
}

#[test]
fn it_cools_on_cuda_in_two_green_contexts() {
    cools_on_halves_in_both_modes(CUDA_HALVES);
}

#[test]
fn it_cools_on_cuda_and_the_cpu_together() {
    if CUDA.is_here() {
        let run = small("", "--place [cuda:0,cpu]");
        assert!(run.number("error") < 1e-12);
    }
}

#[test]
fn it_cools_on_wgpu_in_two_parts() {
    cools_on_halves_in_both_modes(WGPU_HALVES);
}

#[test]
fn it_cools_on_wgpu_and_the_cpu_together() {
    if WGPU.is_here() {
        let run = small("", "--place [wgpu:0,cpu]");
        assert!(run.number("error") < 1e-12);
    }
}

#[test]
fn four_devices_exchange_only_their_halos() {
    const NUMBER: usize = size_of::<f64>();
    for (side, mode) in [(32, "stream"), (64, "stream"), (128, "graph")] {
        let place = SIMULATED.place;
        let run = run(&format!(
            "WARPLOOM_MODE={mode} heat --size {side} --replays 3 --place {place}"
        ));
        assert!(run.number("error") < 1e-12);
        // In each of two steps, a row goes each way across each of three borders, through the host.
        let halos = 2 * 2 * 3 * side * NUMBER;
        // The time step is set on the first device, and goes to the other three.
        assert_eq!(run.number("downloaded") as usize, halos + NUMBER);
        assert_eq!(run.number("uploaded") as usize, halos + 3 * NUMBER);
    }
}

#[test]
fn a_plate_may_have_fewer_rows_than_there_are_places() {
    let run = run("heat --size 5 --replays 2 --place sim:0..4");
    assert!(run.number("error") < 1e-12);
}

#[test]
fn the_picture_is_sharp_on_the_left_and_blurred_on_the_right() {
    let levels = small("", "--place cpu-interp").picture(2 * SIZE, SIZE);
    let in_between = |half: usize| {
        let levels = levels.chunks(SIZE).skip(half).step_by(2).flatten();
        levels.filter(|level| (1..u8::MAX).contains(level)).count()
    };
    assert_eq!(in_between(0), 0);
    assert!(in_between(1) > SIZE * SIZE / 2);
}

#[test]
fn each_failure_names_its_cause() {
    small("", "--place cpu-interp --tolerance 0").assert_refused("a temperature is wrong");
    small("", "--place cpu-interp --out no/such.png").assert_refused("cannot write no/such.png");
    small("", "--place sim:0 --memory-limit 20kB")
        .assert_refused("cannot keep the data of `two steps`");
    run("heat --size 2").assert_misused("--size");
    run("heat --replays 0").assert_misused("--replays");
}
