//! Decides, once for all places, which float multiplies and adds fuse.
//!
//! A product fuses into a sum or difference in the same block if that is its only use. Where both
//! operands qualify, the left one fuses.

use std::mem;

use rustc_hash::FxHashMap;

use crate::analysis::use_counts;
use crate::{BinaryOp, Block, Expr, Kernel, Op, Operand, Stmt, UnaryOp, Value};

pub(super) fn run(kernel: &mut Kernel) {
    let uses = use_counts(kernel);
    let mut body = mem::take(&mut kernel.body);
    fuse_block(kernel, &uses, &mut body);
    kernel.body = body;
}

fn fuse_block(kernel: &mut Kernel, uses: &[u32], block: &mut Block) {
    let mut products = FxHashMap::default();
    for mut stmt in mem::take(block) {
        for inner in stmt.op.blocks_mut() {
            fuse_block(kernel, uses, inner);
        }
        if let Op::Let(value, expr) = &mut stmt.op
            && let Expr::Binary(op, left, right) = *expr
            && let ty = kernel.values[*value].ty
            && ty.is_float()
        {
            let mut signed = |operand| {
                if op == BinaryOp::Add {
                    return operand;
                }
                let negated = kernel.values.push(Value { ty });
                block.push(Stmt {
                    op: Op::Let(negated, Expr::Unary(UnaryOp::Neg, operand)),
                    location: stmt.location,
                });
                Operand::Value(negated)
            };
            match op {
                BinaryOp::Mul if uses[value.index()] == 1 => {
                    products.insert(Operand::Value(*value), (left, right));
                }
                BinaryOp::Add | BinaryOp::Sub => {
                    if let Some(&(a, b)) = products.get(&left) {
                        *expr = Expr::Fma(a, b, signed(right));
                    } else if let Some(&(a, b)) = products.get(&right) {
                        *expr = Expr::Fma(signed(a), b, left);
                    }
                }
                _ => {}
            }
        }
        block.push(stmt);
    }
}
