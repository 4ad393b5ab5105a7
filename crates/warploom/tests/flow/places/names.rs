//! Places are values, which print, parse, compare, iterate and index.

use std::collections::HashSet;

use fastrand::Rng;
use warploom::Result;
use warploom::prelude::*;

use crate::cases::Case;
use crate::checks::assert_invalid;

fn each_kind_of_place_has_a_name(_: &Case) -> Result<()> {
    let halves = Place::cpu().partition(Scope::Split(2))?;
    let named = [
        (Place::cpu(), "cpu"),
        (Place::cpu_interp(), "cpu-interp"),
        (Place::check(), "check"),
        (Place::cuda(3), "cuda:3"),
        (Place::simulated(1), "sim:0"),
        (Place::simulated(4), "sim:0..4"),
        (Place::cuda(1).repeat(2), "[cuda:1, cuda:1]"),
        (Place::grid([]), "[]"),
        (halves[1].clone(), "cpu/split2:1"),
        (halves, "[cpu/split2:0, cpu/split2:1]"),
    ];
    for (place, name) in named {
        assert_eq!(place.to_string(), name);
        assert_eq!(name.parse(), Ok(place));
    }
    let cpu = Place::cpu();
    assert_eq!(format!("{cpu:>5} {cpu:?}"), "  cpu Place(cpu)");
    Ok(())
}

fn other_spellings_give_the_same_place(_: &Case) -> Result<()> {
    for (spelling, name) in [
        ("cuda", "cuda:0"),
        ("check:0", "check"),
        (" cuda/green8:1\n", "cuda:0/green8:1"),
        ("[cpu]", "cpu"),
        ("[ sim:0,sim:1 ]", "sim:0..2"),
        ("[cpu, sim:0..2]", "[cpu, sim:0, sim:1]"),
        ("sim:0..0", "[]"),
    ] {
        assert_eq!(spelling.parse::<Place>()?.to_string(), name);
    }
    Ok(())
}

fn random_name(rng: &mut Rng) -> String {
    let mut name = match rng.u8(..5) {
        0 => "cpu".to_owned(),
        1 => "cpu-interp".to_owned(),
        2 => format!("cuda:{}", rng.usize(..)),
        3 => format!("check:{}", rng.usize(1..)),
        _ => format!("sim:{}", rng.usize(1..4)),
    };
    for _ in 0..rng.u8(..4) {
        let (size, number) = (rng.u32(..), rng.u32(..3));
        name += &match rng.u8(..3) {
            0 => format!("/green{size}:{number}"),
            1 => format!("/split{size}:{number}"),
            _ => format!("/stream:{number}"),
        };
    }
    name
}

fn random_names_survive_a_round_trip(_: &Case) -> Result<()> {
    let (mut rng, mut names, mut places) = (Rng::with_seed(5), HashSet::new(), HashSet::new());
    for _ in 0..2000 {
        let members: Vec<_> = (0..rng.u8(..5)).map(|_| random_name(&mut rng)).collect();
        let name = match &members[..] {
            [only] => only.clone(),
            _ => format!("[{}]", members.join(", ")),
        };
        let place: Place = name.parse()?;
        assert_eq!(place.to_string(), name);
        assert_eq!(Vec::from_iter(place.iter().map(Place::to_string)), members);
        assert_eq!(places.insert(place), names.insert(name));
    }
    Ok(())
}

fn a_damaged_name_is_refused_or_is_another_place(_: &Case) -> Result<()> {
    let (mut rng, mut refused) = (Rng::with_seed(6), 0);
    for _ in 0..2000 {
        let mut name = format!("[{}, {}]", random_name(&mut rng), random_name(&mut rng));
        let (at, with) = (rng.usize(..name.len()), ["", "/", ":", ",", "[", "9", "é"]);
        name.replace_range(at..=at, rng.choice(with).unwrap());
        match name.parse::<Place>() {
            Ok(place) => assert_eq!(place.to_string().parse(), Ok(place)),
            Err(_) => refused += 1,
        }
    }
    assert!((1000..2000).contains(&refused), "{refused} were refused");
    Ok(())
}

fn a_bad_name_is_refused_with_the_part_at_fault(_: &Case) -> Result<()> {
    for (name, culprit) in [
        ("cuda:0/green:1", "cuda:0/green:1"),
        ("cpu/", "cpu/"),
        ("cpu/split2:4294967296", "cpu/split2:4294967296"),
        ("cuda:0/stream@0x10", "cuda:0/stream@0x10"),
        ("sim:0..2/split2:0", "sim:0..2/split2:0"),
        ("cpu, cpu", "cpu, cpu"),
        ("[cpu, gpu]", "gpu"),
        ("[cpu,]", ""),
        ("[[cpu], cpu]", "[cpu]"),
    ] {
        let message = format!(
            "unknown place `{culprit}`; use `cpu`, `cpu-interp`, `check`, `cuda:N`, `wgpu:N` or `sim:0..N`, \
             a part such as `cuda:0/green8:1`, `cpu/split2:0` or `cuda:0/stream:3`, or a list in \
             brackets"
        );
        assert_invalid(name.parse::<Place>(), &message);
    }
    Ok(())
}

fn a_grid_is_a_flat_list_in_order(_: &Case) -> Result<()> {
    let (cpu, gpu) = (Place::cpu(), Place::cuda(1));
    let grid = Place::grid([gpu.clone(), cpu.repeat(2), Place::grid([])]);
    assert_eq!(Vec::from_iter(&grid), [&gpu, &cpu, &cpu]);
    assert_eq!((grid.len(), &grid[0], grid.get(3)), (3, &gpu, None));
    assert_eq!(grid, grid.iter().cloned().collect());
    assert_ne!(grid, grid.iter().rev().cloned().collect());
    assert_eq!(Vec::from_iter(&grid.repeat(2))[2..4], [&cpu, &gpu]);

    assert_eq!((cpu.len(), &cpu[0], &cpu.repeat(1)), (1, &cpu, &cpu));
    assert!(cpu.repeat(0).is_empty() && !cpu.is_empty());
    Ok(())
}

fn all_devices_are_the_gpus_or_else_the_cpu(_: &Case) -> Result<()> {
    let expected = match warploom_cuda::gpu_count().unwrap_or(0) {
        0 => Place::cpu(),
        gpus => (0..gpus).map(Place::cuda).collect(),
    };
    assert_eq!(Place::all_devices(), expected);
    assert_eq!("all".parse(), Ok(expected));
    Ok(())
}

run!([cpu_stream]:
    each_kind_of_place_has_a_name,
    other_spellings_give_the_same_place,
    random_names_survive_a_round_trip,
    a_damaged_name_is_refused_or_is_another_place,
    a_bad_name_is_refused_with_the_part_at_fault,
    a_grid_is_a_flat_list_in_order,
);
run!([cpu_stream cuda_stream]: all_devices_are_the_gpus_or_else_the_cpu);
