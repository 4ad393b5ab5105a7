//! The validator refuses each kind of broken kernel, and says where.

use warploom_ir::*;

const HERE: Location = Location {
    file: "here.rs",
    line: 3,
    column: 7,
};

fn problem(build: impl FnOnce(&mut Builder, Address)) -> String {
    let mut builder = Builder::new("broken", 32);
    builder.location = HERE;
    let read_only = builder.kernel.buffers.push(Buffer {
        name: "x".to_owned(),
        element: Type::U8.into(),
        access: Access::Read,
    });
    let first = Address {
        memory: Memory::Buffer(read_only),
        ty: Type::U8,
        index: Operand::constant(0_u64),
    };
    builder.compute(Expr::Load(first, None));
    assert_eq!(validate(&builder.kernel), Ok(()));
    build(&mut builder, first);
    let invalid = validate(&builder.kernel).unwrap_err();
    assert_eq!(invalid.location, HERE);
    invalid.problem
}

#[test]
fn types_must_agree() {
    let (int, float) = (Operand::constant(1_u32), Operand::constant(1.0_f32));
    let mixed = problem(|b, _| _ = b.binary(BinaryOp::Add, int, float));
    assert_eq!(mixed, "expected u32, found f32");
    let condition = problem(|b, _| b.push(Op::If(int, vec![], vec![])));
    assert_eq!(condition, "expected bool, found u32");
    assert!(problem(|b, _| _ = b.binary(BinaryOp::Shl, float, float)).ends_with("is not defined"));
    assert!(problem(|b, _| _ = b.cast(Type::Bool, int)).ends_with("is not defined"));
}

#[test]
fn names_end_with_their_block() {
    let value = problem(|b, first| {
        let mut inner = first.index;
        let body = b.block(|b| inner = b.compute(Expr::Load(first, None)));
        b.push(Op::If(Operand::constant(true), body, vec![]));
        b.unary(UnaryOp::Not, inner);
    });
    assert_eq!(value, "Value(#1) is not in scope");
    let label = problem(|b, _| {
        let label = b.label();
        b.push(Op::Scope(label, vec![]));
        b.push(Op::Break(label));
    });
    assert_eq!(label, "Label(#0) is not in scope");
    let twice = problem(|b, _| b.push(b.kernel.body[0].op.clone()));
    assert_eq!(twice, "Value(#0) is introduced twice");
}

#[test]
fn an_access_keeps_to_its_buffers_declaration() {
    let store = problem(|b, first| b.push(Op::Store(first, Operand::constant(1_u8), None)));
    assert_eq!(store, "a read-only buffer is written");
    let atomic =
        problem(|b, first| _ = b.compute(Expr::Load(first, Some(MemoryOrder::Relaxed.into()))));
    assert_eq!(atomic, "there is no atomic u8");
}

#[test]
fn a_check_gives_the_values_that_its_message_shows() {
    let too_few = problem(|b, _| {
        let site = b.kernel.fault_sites.push(FaultSite {
            location: HERE,
            message: Message(vec![Piece::Value(Type::U8)]),
        });
        b.push(Op::Check {
            holds: Operand::constant(true),
            site,
            values: vec![],
        });
    });
    assert_eq!(too_few, "a message has the wrong number of values");
}

#[test]
fn nothing_follows_a_jump() {
    let unreachable = problem(|b, _| {
        b.push(Op::Return);
        b.kernel.body.push(b.kernel.body[1].clone());
    });
    assert_eq!(unreachable, "unreachable statement");
}
