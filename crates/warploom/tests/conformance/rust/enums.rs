//! Enums as locals and constants.

use warploom::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Shape {
    Point,
    Circle { radius: u16 },
    Rectangle(u8, u64),
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Either<L, R> {
    Left(L),
    Right(R),
    Neither,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Only {
    One(u32),
}

#[device]
impl Shape {
    const UNIT: Self = Self::Circle { radius: 1 };

    fn numbered(n: u32) -> Self {
        use Shape::*;
        match n % 5 {
            0 => Point,
            1 => Circle { radius: n as u16 },
            2 => Self::Rectangle(n as u8, 1 << 40),
            3 => Self::UNIT,
            _ => None,
        }
    }

    fn grow(&mut self) {
        match self {
            Self::Point => *self = Self::UNIT,
            Self::Circle { radius } => *radius *= 2,
            Self::Rectangle(width, height) => *height += u64::from(*width),
            Self::None => {}
        }
    }
}

#[device]
fn with_fields(n: u32) -> (Shape, Either<Shape, Option<u32>>, Only) {
    let mut shape = Shape::numbered(n);
    for _ in 0..n % 3 {
        shape.grow();
    }
    let Only::One(doubled) = Only::One(2 * n);
    let either = match shape {
        Shape::UNIT => Either::Neither,
        Shape::Circle { radius: 2..20 } => Either::Right(Some(doubled)),
        Shape::None => Either::Right(None),
        other => Either::Left(other),
    };
    (shape, either, Only::One(doubled))
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Element)]
#[repr(i16)]
enum Level {
    High = 300,
    Higher,
    Low = -2,
    X = 1 << 2,
}

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd, Element)]
#[repr(u8)]
enum Packet {
    Data(u8) = !0,
    Idle = 3,
    Ack { id: u8 },
}

#[device]
fn discriminants(n: u32) -> (i32, u8, [bool; 4]) {
    const LEVELS: [Level; 4] = [Level::High, Level::Higher, Level::Low, Level::X];
    let (a, b) = (LEVELS[n as usize % 4], LEVELS[n as usize / 4 % 4]);
    let packets = [
        Packet::Data(n as u8 % 5),
        Packet::Idle,
        Packet::Ack { id: 2 },
    ];
    let (p, q) = (packets[n as usize % 3], packets[n as usize / 3 % 3]);
    let verdicts = [a < b, a == b, matches!(a, Level::X), p < q];
    (a as i32 + Level::Low as i32, b as u8, verdicts)
}

/// Declares an enum whose tag does not fit in a byte, and a `match` with an arm for each variant.
macro_rules! many {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Element)]
        enum Many { $($name),* }

        const MANY: &[Many] = &[$(Many::$name),*];

        #[device]
        fn mirrored(one: Many) -> u16 {
            match one { $(Many::$name => !(Many::$name as u16)),* }
        }
    };
}

many! {
    Aa Ab Ac Ad Ae Af Ag Ah Ai Aj Ak Al Am An Ao Ap Aq Ar As At Au Av Aw Ax Ay Az
    Ba Bb Bc Bd Be Bf Bg Bh Bi Bj Bk Bl Bm Bn Bo Bp Bq Br Bs Bt Bu Bv Bw Bx By Bz
    Ca Cb Cc Cd Ce Cf Cg Ch Ci Cj Ck Cl Cm Cn Co Cp Cq Cr Cs Ct Cu Cv Cw Cx Cy Cz
    Da Db Dc Dd De Df Dg Dh Di Dj Dk Dl Dm Dn Do Dp Dq Dr Ds Dt Du Dv Dw Dx Dy Dz
    Ea Eb Ec Ed Ee Ef Eg Eh Ei Ej Ek El Em En Eo Ep Eq Er Es Et Eu Ev Ew Ex Ey Ez
    Fa Fb Fc Fd Fe Ff Fg Fh Fi Fj Fk Fl Fm Fn Fo Fp Fq Fr Fs Ft Fu Fv Fw Fx Fy Fz
    Ga Gb Gc Gd Ge Gf Gg Gh Gi Gj Gk Gl Gm Gn Go Gp Gq Gr Gs Gt Gu Gv Gw Gx Gy Gz
    Ha Hb Hc Hd He Hf Hg Hh Hi Hj Hk Hl Hm Hn Ho Hp Hq Hr Hs Ht Hu Hv Hw Hx Hy Hz
    Ia Ib Ic Id Ie If Ig Ih Ii Ij Ik Il Im In Io Ip Iq Ir Is It Iu Iv Iw Ix Iy Iz
    Ja Jb Jc Jd Je Jf Jg Jh Ji Jj Jk Jl Jm Jn Jo Jp Jq Jr Js Jt Ju Jv Jw Jx Jy Jz
}

#[device]
fn many_variants(n: u32) -> (Many, u16, bool) {
    let one = MANY[MANY.len() - 1 - 3 * n as usize];
    (one, mirrored(one), one == Many::Jw)
}

as_on_the_host! {
    with_fields -> (Shape, Either<Shape, Option<u32>>, Only),
    discriminants -> (i32, u8, [bool; 4]),
    many_variants -> (Many, u16, bool),
}
