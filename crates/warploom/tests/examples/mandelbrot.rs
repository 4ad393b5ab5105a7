//! The Mandelbrot set by subdivision.

use crate::launcher::{CUDA, CUDA_HALVES, Target, WGPU};
use crate::run::{in_both_modes, places_on_the_cpu, run};

/// Odd, and large enough to divide twice.
const WIDTH: usize = 163;
const HEIGHT: usize = 141;

fn sized(width: usize, height: usize) -> String {
    format!("mandelbrot --width {width} --height {height}")
}

fn draws_one_picture(targets: impl IntoIterator<Item = Target>) {
    let command = sized(WIDTH, HEIGHT);
    let expected = run(&format!("{command} --place cpu-interp")).picture(WIDTH, HEIGHT);
    for line in in_both_modes(targets, &command) {
        let run = run(&line);
        assert!(run.picture(WIDTH, HEIGHT) == expected, "{line}");
        assert!(run.number("launches") > 16.0, "{line}");
    }
}

#[test]
fn it_draws_one_picture_on_the_cpu() {
    draws_one_picture(places_on_the_cpu());
}

#[test]
fn it_draws_one_picture_on_cuda() {
    draws_one_picture([CUDA, CUDA_HALVES]);
}

#[test]
fn it_draws_one_picture_on_wgpu() {
    draws_one_picture([WGPU]);
}

/// The kernel and the host share their tiles and arithmetic, so this judges those by a known number.
#[test]
fn the_dark_pixels_have_the_area_of_the_set() {
    const AREA: f64 = 1.5066;
    let levels = run(&format!("{} --place cpu-interp", sized(351, 301))).picture(351, 301);
    let dark = levels.iter().filter(|&&level| level == 0).count();
    let area = dark as f64 * (2.8_f64 / 351.0).powi(2);
    // Some points outside take more steps to escape than are tried.
    assert!((AREA..1.03 * AREA).contains(&area), "{area}");
}

#[test]
fn a_side_may_be_a_single_pixel() {
    for (width, height) in [(1, 1), (1, 101), (301, 1), (3, 3), (1001, 67)] {
        let run = run(&format!("{} --place cpu-interp", sized(width, height)));
        // The middle is -3/4, where the two largest parts of the set touch.
        assert_eq!(run.picture(width, height)[width * height / 2], 0);
    }
}

#[test]
fn each_failure_names_its_cause() {
    let small = format!("{} --place cpu-interp", sized(WIDTH, HEIGHT));
    run(&format!("{small} --out no/such.png")).assert_refused("cannot write no/such.png");
    run(&format!("{small} --max-depth 1")).assert_refused("at depth 2, and the limit is 1");
    run("mandelbrot --width 0").assert_misused("--width");
    run("mandelbrot --height 16385").assert_misused("--height");
}
