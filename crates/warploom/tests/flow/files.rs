//! `WARPLOOM_DOT` writes the task graph, and `WARPLOOM_TRACE` a timeline.

use std::error::Error as _;
use std::{fs, io};

use serde_json::Value;
use warploom::{ErrorKind, Mode, Result};

use crate::cases::Case;
use crate::checks::assert_error_like;
use crate::child::output_of;
use crate::kernels::{add, add_each, double};

/// A diamond of tasks, the last of which is on the host.
fn diamond(case: &Case) -> Result<()> {
    let ctx = case.context();
    let [x, y, z] = ["x", "y", "z"].map(|name| ctx.data(vec![0]).named(name));
    ctx.named("a \"top\"").parallel_for(1, add(1, &x))?;
    ctx.parallel_for(1, double(&x, &y))?;
    ctx.parallel_for(1, add_each(&x, &z))?;
    ctx.named("log").host_task((y.input(), z.input()), |_| {})
}

/// What [`diamond`] leaves in the file that `variable` names.
fn file_of(case: &Case, variable: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    output_of(&[(variable, path.to_str().unwrap())], || {
        diamond(case).unwrap()
    })?;
    Some(fs::read_to_string(path).unwrap())
}

fn the_picture_has_each_task_and_the_data_between_them(case: &Case) -> Result<()> {
    let Some(picture) = file_of(case, "WARPLOOM_DOT") else {
        return Ok(());
    };
    assert!(picture.starts_with("digraph tasks {") && picture.ends_with("}\n"));
    let statements = picture
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with("t1_"));
    let uncoloured: Vec<_> = statements
        .flat_map(|line| line.split(", fillcolor").next())
        .collect();
    let expected = r#"
        t1_1 [label="a \"top\"\n#1 on PLACE"
        t1_2 [label="double\n#2 on PLACE"
        t1_1 -> t1_2 [label=" x"];
        t1_3 [label="add_each\n#3 on PLACE"
        t1_1 -> t1_3 [label=" x"];
        t1_4 [label="log\n#4 on host"
        t1_2 -> t1_4 [label=" y"];
        t1_3 -> t1_4 [label=" z"];"#
        .replace("PLACE", &case.place.to_string());
    assert_eq!(
        uncoloured,
        Vec::from_iter(expected.trim().lines().map(str::trim))
    );
    Ok(())
}

fn the_timeline_has_each_task_and_copy(case: &Case) -> Result<()> {
    let Some(timeline) = file_of(case, "WARPLOOM_TRACE") else {
        return Ok(());
    };
    let timeline: Value = serde_json::from_str(&timeline).unwrap();
    let names_of = |category: &str| {
        let events = timeline["traceEvents"].as_array().unwrap().iter();
        let slices = events.filter(|event| event["ph"] == "X" && event["cat"] == category);
        let mut names: Vec<_> = slices
            .map(|slice| slice["name"].as_str().unwrap())
            .collect();
        names.sort_unstable();
        names
    };
    match case.mode {
        Mode::Graph => assert_eq!(names_of("task"), ["graph", "log"]),
        _ => assert_eq!(names_of("task"), ["a \"top\"", "add_each", "double", "log"]),
    }
    let copies = ["`x` to", "`y` from", "`z` from", "`z` to"].into_iter();
    let copies = copies.filter(|_| case.has_own_memory());
    let copies: Vec<_> = copies
        .map(|copy| format!("copy {copy} {}", case.place))
        .collect();
    assert_eq!(names_of("copy"), copies);
    Ok(())
}

/// Checks the error for a `variable` that names `file` within an empty folder.
fn assert_unwritable(case: &Case, variable: &str, file: &str, problem: &str, kind: io::ErrorKind) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(file);
    output_of(&[(variable, path.to_str().unwrap())], || {
        let message = format!("{variable}: cannot write …{file}: {problem}");
        let error = case.builder().build().unwrap_err();
        let source = error.source().and_then(|source| source.downcast_ref());
        assert_eq!(source.map(io::Error::kind), Some(kind));
        assert_error_like::<()>(Err(error), ErrorKind::Io, &message);
    });
}

fn a_picture_in_a_missing_folder_is_an_error(case: &Case) -> Result<()> {
    let problem = "No such file or directory (os error 2)";
    let kind = io::ErrorKind::NotFound;
    assert_unwritable(case, "WARPLOOM_DOT", "missing/tasks.dot", problem, kind);
    Ok(())
}

fn a_timeline_that_is_a_folder_is_an_error(case: &Case) -> Result<()> {
    let (problem, kind) = ("it is not a regular file", io::ErrorKind::Other);
    assert_unwritable(case, "WARPLOOM_TRACE", ".", problem, kind);
    Ok(())
}

run!(everywhere:
    the_picture_has_each_task_and_the_data_between_them,
    the_timeline_has_each_task_and_copy,
);
run!([cpu_stream]: a_picture_in_a_missing_folder_is_an_error, a_timeline_that_is_a_folder_is_an_error);
