use std::fmt::Write;

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{Module, Statement};

use super::check;
use super::divergent::Rule;

/// In `main`, `same` is uniform and `thread` is not.
const PRELUDE: &str = "
    const LIMIT = 4u;
    override chosen = 2u;
    @group(0) @binding(0) var<uniform> settings: vec4u;
    @group(0) @binding(1) var<storage> input: array<u32>;
    @group(0) @binding(2) var<storage, read_write> output: array<u32>;
    var<immediate> pushed: u32;
    var<workgroup> tile: array<u32, 64>;
    var<workgroup> counter: atomic<u32>;
    var<private> own: u32;

    fn twice(x: u32) -> u32 { return 2 * x; }
    fn sign_of(x: u32) -> u32 { if x > 0 { return 1; } return 0; }
    fn read_own() -> u32 { return own; }
    fn sign_of_own() -> u32 { if own > 0 { return 1; } return 0; }
    fn read(p: ptr<function, u32>) -> u32 { return *p; }
    fn copy_own(p: ptr<function, u32>) { *p = own; }
    fn wait() { workgroupBarrier(); }
    fn wait_further_down() { wait(); }
    fn wait_if(unused: u32, x: u32) { if x > 0 { workgroupBarrier(); } }
    fn pass_on(x: u32) { wait_if(own, x); }
    fn broadcast(i: u32) -> u32 { return workgroupUniformLoad(&tile[i]); }
    fn diverge() { if own > 0 { storageBarrier(); } }
    fn wait_if_set(p: ptr<function, u32>) { if *p > 0 { workgroupBarrier(); } }

    @compute @workgroup_size(64)
    fn main(
        @builtin(workgroup_id) group: vec3u,
        @builtin(num_workgroups) groups: vec3u,
        @builtin(local_invocation_index) thread: u32,
        @builtin(local_invocation_id) local: vec3u,
        @builtin(global_invocation_id) global: vec3u,
        @builtin(subgroup_id) subgroup: u32,
    ) {
        let same = group.x;
";

fn shader(body: &str) -> String {
    format!("{PRELUDE}{}}}", body.replace("WAIT", "workgroupBarrier()"))
}

fn parse(source: &str) -> Module {
    naga::front::wgsl::parse_str(source)
        .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)))
}

#[track_caller]
fn accepts(body: &str) {
    if let Err(error) = check(&parse(&shader(body))) {
        panic!("{error}: {body}");
    }
}

#[track_caller]
fn rejects_for(rule: Rule, body: &str) {
    let broken = check(&parse(&shader(body))).err().map(|error| error.rule);
    assert_eq!(broken, Some(rule), "{body}");
}

#[track_caller]
fn rejects(body: &str) {
    rejects_for(Rule::Barrier, body);
}

#[test]
fn naga_accepts_a_barrier_that_only_some_threads_reach() {
    let module = parse(&shader("if thread == 0 { WAIT; }"));
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(&module).unwrap();
    assert!(check(&module).is_err());
}

#[test]
fn uniform_values_may_guard_a_barrier() {
    for value in [
        "LIMIT",
        "chosen",
        "pushed",
        "group.y",
        "groups.x",
        "settings[same]",
        "input[input[same]]",
        "arrayLength(&output)",
        "workgroupUniformLoad(&tile[same])",
        "select(~same, clamp(same, 1, chosen), any(vec2(same) > groups.yx))",
        "bitcast<u32>(f32(same))",
        "u32(same > 1 && chosen > 1)",
        "twice(same)",
        "sign_of(same)",
        "broadcast(same)",
    ] {
        accepts(&format!("if {value} > 0 {{ WAIT; }}"));
    }
}

#[test]
fn varying_values_may_not() {
    for value in [
        "thread",
        "local.x",
        "global.x",
        "subgroup",
        "own",
        "tile[0]",
        "output[0]",
        "settings[thread]",
        "input[thread]",
        "atomicLoad(&counter)",
        "atomicAdd(&counter, 1)",
        "subgroupAdd(same)",
        "subgroupBroadcastFirst(same)",
        "subgroupBallot(true).x",
        "~thread",
        "same + thread",
        "thread + same",
        "vec2(same, thread).yx.x",
        "vec2(thread)[same]",
        "group[thread]",
        "bitcast<u32>(f32(thread))",
        "u32(any(local > group))",
        "select(same, same, thread > 0)",
        "select(thread, same, same > 0)",
        "select(same, thread, same > 0)",
        "insertBits(same, same, same, thread)",
        "u32(thread > 1 && same > 1)",
        "twice(thread)",
        "sign_of(thread)",
        "read_own()",
        "sign_of_own()",
    ] {
        rejects(&format!("if {value} > 0 {{ WAIT; }}"));
    }
}

#[test]
fn a_structure_of_inputs_is_uniform_if_all_its_members_are() {
    let check_with = |built_in| {
        check(&parse(&format!(
            "struct Inputs {{ @builtin(workgroup_id) a: vec3u, @builtin({built_in}) b: vec3u }}
            @compute @workgroup_size(64)
            fn main(inputs: Inputs) {{ if inputs.b.x > 0 {{ workgroupBarrier(); }} }}"
        )))
    };
    assert!(check_with("num_workgroups").is_ok());
    assert!(check_with("local_invocation_id").is_err());
}

#[test]
fn only_what_waits_for_the_whole_workgroup_is_checked() {
    rejects("if thread > 0 { storageBarrier(); }");
    rejects("if thread > 0 { textureBarrier(); }");
    rejects_for(
        Rule::UniformLoad,
        "if thread > 0 { _ = workgroupUniformLoad(&tile[0]); }",
    );
    rejects_for(
        Rule::UniformLoadAddress,
        "_ = workgroupUniformLoad(&tile[thread]);",
    );
    accepts("if thread > 0 { subgroupBarrier(); output[0] = subgroupAdd(thread); }");
}

#[test]
fn a_variable_is_as_uniform_as_the_stores_to_it() {
    accepts("var x = 1u; if same > 0 { x += same; } if x > 0 { WAIT; }");
    accepts("var x = same; if thread > 0 { output[0] = x; } if x > 0 { WAIT; }");
    accepts("var x: array<u32, 4>; x[same] = 1; if x[0] > 0 { WAIT; }");
    rejects("var x = thread; if x > 0 { WAIT; }");
    rejects("var x = 0u; if thread > 0 { x = 1; } if x > 0 { WAIT; }");
    rejects("var x: array<u32, 4>; x[thread] = 1; if x[0] > 0 { WAIT; }");
    rejects("var x: vec2u; let p = &x; (*p).y = thread; if x.y > 0 { WAIT; }");
    rejects("var x = 0u; var y = 0u; loop { if x > 0 { WAIT; } x = y; y = thread; }");
    rejects("var i = 0u; while i < thread { i++; } if i > 0 { WAIT; }");
}

#[test]
fn a_variable_varies_once_a_call_has_its_address() {
    rejects("var x = 0u; copy_own(&x); if x > 0 { WAIT; }");
    rejects("var x: array<u32, 4>; copy_own(&x[1]); if x[1] > 0 { WAIT; }");
    rejects("var x = thread; if read(&x) > 0 { WAIT; }");
    rejects("var x = thread; wait_if_set(&x);");
}

#[test]
fn threads_meet_again_after_a_branch() {
    accepts("if thread > 0 { own = 1; } else { own = 2; } WAIT;");
    accepts("switch thread { case 0 { own = 1; } default {} } WAIT;");
    accepts("switch same { case 0, 1 { WAIT; } default { WAIT; } }");
    rejects("if thread > 0 {} else { WAIT; }");
    rejects("if thread > 0 { if same > 0 { { loop { WAIT; break; } } } }");
    rejects("switch thread { case 0 {} default { WAIT; } }");
    rejects("if thread > 0 { switch same { default { WAIT; } } }");
}

#[test]
fn a_varying_break_affects_the_rest_of_its_switch_case() {
    rejects("switch same { default { if thread > 0 { break; } WAIT; } }");
    accepts("switch same { case 0 { WAIT; if thread > 0 { break; } } default { WAIT; } } WAIT;");
    accepts("loop { WAIT; switch thread { case 0 { break; } default {} } WAIT; }");
}

#[test]
fn a_varying_break_affects_the_case_that_its_own_falls_into() {
    let body = "switch same { case 0 { if thread > 0 { break; } } default { WAIT; } }";
    let mut module = parse(&shader(body));
    // WGSL has no way to write this, but naga's IR has.
    for statement in module.entry_points[0].function.body.iter_mut() {
        if let Statement::Switch { cases, .. } = statement {
            cases[0].fall_through = true;
        }
    }
    assert!(check(&module).is_err());
}

#[test]
fn a_varying_jump_affects_the_whole_of_its_loop() {
    for jump in ["break", "continue", "return"] {
        accepts(&format!(
            "loop {{ WAIT; if same > 0 {{ {jump}; }} WAIT; }} WAIT;"
        ));
        let jump = format!("if thread > 0 {{ {jump}; }}");
        rejects(&format!("loop {{ {jump} WAIT; }}"));
        rejects(&format!("loop {{ WAIT; {jump} }}"));
        rejects(&format!("loop {{ {jump} continuing {{ WAIT; }} }}"));
    }
    accepts("loop { WAIT; continuing { break if same > 0; } }");
    rejects("loop { WAIT; continuing { break if thread > 0; } }");
    accepts("for (var i = 0u; i < same; i++) { WAIT; }");
    rejects("for (var i = thread; i < same; i++) { WAIT; }");
    rejects("loop { WAIT; switch thread { case 0 { continue; } default {} } }");
}

#[test]
fn threads_meet_again_after_a_loop() {
    accepts("loop { WAIT; loop { if thread > 0 { break; } } WAIT; }");
    accepts("loop { if thread > 0 { continue; } break; } WAIT;");
    accepts("loop { continuing { break if thread > 0; } } WAIT;");
}

#[test]
fn a_varying_return_affects_the_rest_of_its_function() {
    accepts("WAIT; if thread > 0 { return; }");
    accepts("if same > 0 { return; } WAIT;");
    accepts("_ = sign_of(thread); WAIT;");
    rejects("if thread > 0 { return; } WAIT;");
    rejects("if same > 0 {} else { { if thread > 0 { return; } } } WAIT;");
    rejects("switch thread { case 0 { return; } default {} } WAIT;");
    rejects("loop { if thread > 0 { return; } break; } WAIT;");
    rejects("loop { WAIT; loop { if thread > 0 { return; } break; } }");
}

#[test]
fn a_return_varies_if_some_threads_have_jumped_past_it() {
    rejects("loop { if same > own { break; } return; } WAIT;");
    rejects("loop { if same > 0 { return; } if thread > 0 { break; } } WAIT;");
    rejects("switch same { default { if thread > 0 { break; } return; } } WAIT;");
}

#[test]
fn a_call_that_leads_to_a_barrier_counts_as_one() {
    accepts("if same > 0 { wait_further_down(); }");
    accepts("if thread > 0 { own = twice(thread); }");
    rejects_for(Rule::Call, "if thread > 0 { wait(); }");
    rejects_for(Rule::Call, "if thread > 0 { wait_further_down(); }");
    rejects_for(Rule::Call, "if thread > 0 && broadcast(0) > 0 {}");
}

#[test]
fn an_argument_must_be_uniform_if_a_barrier_depends_on_it() {
    accepts("wait_if(thread, same); pass_on(same);");
    rejects_for(Rule::Argument(1), "wait_if(same, thread);");
    rejects_for(Rule::Argument(0), "pass_on(thread);");
    rejects_for(Rule::Argument(0), "_ = broadcast(thread);");
}

#[test]
fn one_call_does_not_affect_the_result_of_another() {
    accepts("own = twice(thread); if twice(same) > 0 { WAIT; }");
}

#[test]
fn a_divergent_function_matters_only_if_it_is_called() {
    accepts("");
    rejects("diverge();");
}

#[test]
fn every_entry_point_is_checked() {
    let second = "@compute @workgroup_size(64) fn second() { diverge(); }";
    assert!(check(&parse(&(shader("") + second))).is_err());
}

#[test]
fn the_error_points_at_the_statement() {
    for (body, statement, message) in [
        (
            "WAIT; diverge();",
            "storageBarrier",
            "a barrier may be reached by only some threads of a workgroup",
        ),
        (
            "wait(); pass_on(thread);",
            "pass_on",
            "a barrier depends on argument 1 of a call, \
             which may differ between the threads of a workgroup",
        ),
    ] {
        let source = shader(body);
        let error = check(&parse(&source)).unwrap_err();
        let text = &source[error.span.to_range().unwrap()];
        assert!(text.starts_with(statement), "{text}");
        assert_eq!(error.to_string(), message);
    }
}

/// Against the order of the text, so that repeated passes would need one for each variable.
#[test]
fn a_long_chain_of_variables_is_followed_through_deep_nesting() {
    const VARIABLES: usize = 5000;
    const DEPTH: usize = 100;
    let body = |last: &str| {
        let mut text = String::new();
        for i in 0..=VARIABLES {
            writeln!(text, "var x{i}: u32;").unwrap();
        }
        text += &"loop { if same > 0 { break; }".repeat(DEPTH);
        text += "if x0 > 0 { WAIT; }";
        for i in 0..VARIABLES {
            writeln!(text, "x{i} = x{} + 1;", i + 1).unwrap();
        }
        format!("{text} x{VARIABLES} = {last}; {}", "}".repeat(DEPTH))
    };
    accepts(&body("same"));
    rejects(&body("thread"));
}
