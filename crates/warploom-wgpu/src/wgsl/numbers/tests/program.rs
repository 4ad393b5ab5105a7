//! A shader that tabulates expressions of two operands.

use warploom_ir::{Constant, Expr, Kernel, Operand, Type, Value};

use super::super::{definitions, expression, from_bits, literal, to_bits, type_name};
use super::device::{Device, GROUP};

pub struct Program {
    kernel: Kernel,
    /// The two operands, and a `Bool` made of the second one's low byte.
    pub operands: [Operand; 3],
    pub exprs: Vec<Expr>,
}

impl Program {
    pub fn new(ty: Type) -> Self {
        let mut kernel = Kernel::default();
        let operands =
            [ty, ty, Type::Bool].map(|ty| Operand::Value(kernel.values.push(Value { ty })));
        Self {
            kernel,
            operands,
            exprs: Vec::new(),
        }
    }

    fn position(&self, operand: Operand) -> usize {
        self.operands
            .iter()
            .position(|&known| known == operand)
            .unwrap()
    }

    /// The expression with the values that its operands have for an input.
    pub fn substitute(&self, expr: Expr, input: [u64; 2]) -> Expr {
        expr.map(|operand| {
            if operand.as_constant().is_some() {
                return operand;
            }
            let (ty, bits) = (
                self.kernel.type_of(operand),
                input[self.position(operand).min(1)],
            );
            match ty {
                Type::Bool => Operand::constant(bits as u8 != 0),
                _ => Constant::from_bits(ty, bits).into(),
            }
        })
    }

    pub fn wgsl(&self) -> String {
        let name = |operand: Operand| match operand.as_constant() {
            Some(constant) => literal(constant),
            None => format!("v{}", self.position(operand)),
        };
        let mut body = String::new();
        for (index, &operand) in self.operands.iter().enumerate() {
            let ty = self.kernel.type_of(operand);
            let word = if ty.size() == 8 { "u64" } else { "u32" };
            let value = from_bits(ty, &format!("{word}(inputs[2 * id.x + {}])", index.min(1)));
            body += &format!("let v{index}: {} = {value};\n", type_name(ty));
        }
        for (index, expr) in self.exprs.iter().enumerate() {
            let (ty, value) = (self.kernel.result_of(expr), format!("r{index}"));
            let code = expression(&self.kernel, expr, name);
            // An integer is not cut to its width, so that a wrong extension shows.
            let bits = match ty.is_signed() {
                true => format!("bitcast<u64>(i64({value}))"),
                false => format!("u64({})", to_bits(ty, &value)),
            };
            body += &format!("let {value}: {} = {code};\n", type_name(ty));
            body += &format!("outputs[{} * id.x + {index}] = {bits};\n", self.exprs.len());
        }
        let doubles = |expr| self.kernel.result_of(expr) == Type::F64;
        let has_f64 =
            self.kernel.type_of(self.operands[0]) == Type::F64 || self.exprs.iter().any(doubles);
        let enable = if has_f64 { "enable wgpu_f64;" } else { "" };
        let helpers = definitions(&body);
        format!(
            "{enable}
            struct Args {{ zero: u32 }}
            @group(0) @binding(0) var<uniform> args: Args;
            @group(0) @binding(1) var<storage> inputs: array<u64>;
            @group(0) @binding(2) var<storage, read_write> outputs: array<u64>;
            {helpers}
            @compute @workgroup_size({GROUP})
            fn main(@builtin(global_invocation_id) id: vec3u) {{
                if 2 * id.x + args.zero >= arrayLength(&inputs) {{ return; }}
                {body}
            }}"
        )
    }

    /// For each input, the value of each expression in the form that [`Type::wrap`] gives.
    pub fn run(&self, device: &Device, inputs: &[[u64; 2]]) -> Vec<Vec<u64>> {
        let outputs = inputs.len() * self.exprs.len();
        let found = device.run(&self.wgsl(), inputs.len(), inputs.as_flattened(), outputs);
        found
            .chunks(self.exprs.len())
            .map(<[u64]>::to_vec)
            .collect()
    }
}

/// The value of a float or a half, but for the bits of a NaN.
pub fn float_value(constant: Constant) -> Option<f64> {
    let widen = |to, from: Constant| warploom_ir::eval::fold(&Expr::Cast(to, from.into()));
    match constant.ty() {
        Type::F16 | Type::BF16 => float_value(widen(Type::F32, constant)?),
        Type::F32 => Some(f32::from_bits(constant.bits() as u32).into()),
        Type::F64 => Some(f64::from_bits(constant.bits())),
        _ => None,
    }
}

/// The bits of the float of type `ty` that is nearest to `value`.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    match ty {
        Type::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

pub fn pairs(values: &[u64]) -> Vec<[u64; 2]> {
    (values.iter())
        .flat_map(|&a| values.iter().map(move |&b| [a, b]))
        .collect()
}
