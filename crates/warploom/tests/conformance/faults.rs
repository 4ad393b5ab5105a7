//! A fault is a value: it names its cause, follows the data, and harms nothing else.

use warploom::prelude::*;

use crate::places;

#[kernel]
fn copy(i: usize, src: &[u32], dst: Out<[u32]>) {
    dst[i] = src[i]; // copy
}

#[kernel]
fn add(i: usize, x: &[u32], y: &mut [u32], sum: Reduce<u32, Sum>) {
    y[i] += x[i];
    sum.push(y[i]);
}

fn a_fault_follows_the_data_until_it_is_overwritten(ctx: &Context) {
    let (short, good) = (ctx.data(vec![1; 4095]), ctx.data(vec![2; 4096]));
    let [spoilt, derived, bystander] = [(); 3].map(|()| ctx.data(vec![0; 4096]));
    let sum = ctx.scalar(0);
    ctx.parallel_for(4096, copy(&short, &spoilt)).unwrap();
    ctx.parallel_for(4096, add(&spoilt, &derived, &sum))
        .unwrap();
    ctx.parallel_for(4096, copy(&good, &bystander)).unwrap();

    let expected =
        "index 4095 is out of range for `src` (length 4095), in the thread for index 4095";
    assert_eq!(fault!(sum.get(), "copy", "copy"), expected);
    assert_eq!(fault!(derived.to_vec(), "copy", "copy"), expected);
    assert_eq!(fault!(spoilt.to_vec(), "copy", "copy"), expected);
    assert_eq!(short.to_vec().unwrap(), [1; 4095]);
    assert_eq!(bystander.to_vec().unwrap(), [2; 4096]);

    // Changing spoilt data does not mend it, and overwriting it does.
    ctx.parallel_for(4096, add(&good, &derived, &sum)).unwrap();
    assert_eq!(fault!(derived.to_vec(), "copy", "copy"), expected);
    ctx.parallel_for(4096, copy(&good, &derived)).unwrap();
    ctx.parallel_for(4096, add(&good, &derived, &sum)).unwrap();
    assert_eq!(
        (sum.get(), derived.to_vec()),
        (Ok(4 * 4096), Ok(vec![4; 4096]))
    );
}

#[kernel]
fn row_sums(row: usize, starts: &[u32], a: &[u32], b: &[u32], sums: Out<[u32]>) {
    let mut sum = 0;
    for entry in starts[row] as usize..starts[row + 1] as usize {
        if a[entry] == 0 {
            break;
        }
        sum += b[entry]; // row
    }
    sums[row] = sum;
}

/// The JIT takes such a loop's checks out of it when its end is in range.
fn a_loop_fails_only_in_a_round_that_is_out_of_range(ctx: &Context) {
    let run = |a: Vec<u32>, b_len: usize| {
        let (starts, sums) = (ctx.data(vec![0, 1, 3, 6]), ctx.data(vec![0; 3]));
        let (a, b) = (ctx.data(a), ctx.data(vec![10; b_len]));
        ctx.parallel_for(3, row_sums(&starts, &a, &b, &sums))?;
        sums.to_vec()
    };
    assert_eq!(run(vec![1; 6], 6), Ok(vec![10, 20, 30]));
    assert_eq!(run(vec![1, 1, 1, 1, 0], 4), Ok(vec![10, 20, 10]));
    assert_eq!(
        fault!(run(vec![1; 6], 5), "row_sums", "row"),
        "index 5 is out of range for `b` (length 5), in the thread for index 2"
    );
}

#[device]
fn ratio(a: i32, b: i32) -> i32 {
    a / b // ratio
}

#[kernel]
fn misbehave([row, column]: [usize; 2], how: u8, x: &mut [i32]) {
    let (is_culprit, x) = (row == 2 && column == 35, &mut x[..3]);
    let level = if is_culprit { how } else { 0 };
    match level {
        1 => x[0] = ratio(7, x[1]),
        2 => x[0] = ratio(i32::MIN, x[2]),
        3 => assert!(x[2] > 0 && x[1] > 0), // assert
        4 => assert_eq!(x[2] as f32, 0.5, "in row {row} of {}", 3), // assert_eq
        5 => x[0] = x[2..column].len() as i32, // slice
        6 => x[0] = [1, 2][column],         // array
        7 => panic!("gave up at {:?}", true), // panic
        _ => {}
    }
}

fn each_kind_of_fault_shows_its_values(ctx: &Context) {
    let cases = [
        ("ratio", "division by zero in 7 / 0"),
        ("ratio", "overflow in -2147483648 / -1"),
        ("assert", "assertion `x[2] > 0 && x[1] > 0` failed"),
        (
            "assert_eq",
            "assertion `x[2] as f32 == 0.5` failed: in row 2 of 3 (left: -1.0, right: 0.5)",
        ),
        ("slice", "range 2..35 is not a part of `x` (length 3)"),
        ("array", "index 35 is out of range for `[1, 2]` (length 2)"),
        ("panic", "panicked: gave up at true"),
    ];
    for (how, (mark, problem)) in (1..).zip(cases) {
        let x = ctx.data(vec![0, 0, -1]);
        ctx.parallel_for([3, 40], misbehave(how, &x)).unwrap();
        let expected = format!("{problem}, in the thread for index [2, 35]");
        assert_eq!(fault!(x.to_vec(), "misbehave", mark), expected);
    }
}

#[kernel]
fn fail_while_others_spin(t: Thread, flag: &[Atomic<u32>]) {
    if t.rank() == 0 {
        flag[flag.len()].store(1, Ordering::Release); // flag
    }
    while flag[0].load(Ordering::Acquire) == 0 {}
}

fn a_fault_releases_threads_that_spin(ctx: &Context) {
    let flag = ctx.data(vec![0]);
    ctx.launch(par(8).con(64), fail_while_others_spin(&flag))
        .unwrap();
    assert_eq!(
        fault!(flag.to_vec(), "fail_while_others_spin", "flag"),
        "index 1 is out of range for `flag` (length 1), in block 0, thread 0"
    );
}

#[kernel]
fn look_back(i: usize, x: &[u32], y: Out<[u32]>) {
    y[i] = x[i.wrapping_sub(1)]; // look back
}

fn an_index_that_wraps_within_a_warp_is_caught(ctx: &Context) {
    let (x, y) = (ctx.data(vec![0; 64]), ctx.data(vec![0; 64]));
    ctx.parallel_for(64, look_back(&x, &y)).unwrap();
    let expected = format!("index {} is out of range for `x`", usize::MAX);
    assert!(fault!(y.to_vec(), "look_back", "look back").starts_with(&expected));
}

on_every_place!(
    an_index_that_wraps_within_a_warp_is_caught,
    a_fault_follows_the_data_until_it_is_overwritten,
    a_loop_fails_only_in_a_round_that_is_out_of_range,
    each_kind_of_fault_shows_its_values,
    a_fault_releases_threads_that_spin,
);

#[test]
fn the_cpu_reports_the_lowest_index_that_fails() {
    for ctx in [places::cpu(), places::cpu_interp()].into_iter().flatten() {
        let (short, long) = (ctx.data(vec![0; 50_001]), ctx.data(vec![0; 200_000]));
        ctx.parallel_for(200_000, copy(&short, &long)).unwrap();
        assert!(fault!(long.to_vec(), "copy", "copy").starts_with("index 50001 "));
    }
}

#[kernel]
fn trip(i: usize, x: &mut [u32]) {
    assert!(i != 5); // trip
    if (i as f64).sqrt() < 0.5 {
        x[0] = 1;
    }
}

/// Running to the end would take hours.
#[test]
fn the_cpu_abandons_a_launch_that_has_failed() {
    for ctx in [places::cpu(), places::cpu_interp(), places::nvrtc()]
        .into_iter()
        .flatten()
    {
        let x = ctx.data(vec![0]);
        ctx.parallel_for(1 << 44, trip(&x)).unwrap();
        assert!(fault!(x.to_vec(), "trip", "trip").ends_with("index 5"));
    }
}
