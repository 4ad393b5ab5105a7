//! Arithmetic on edge values, against what rustc computes.

/// Checks a list of expressions in `a` and `b`, each on every pair of `$edges`. Each is cast to the
/// result type, or passed to the device function named before the list. A kernel wraps where a
/// debug build would panic, so the host's side of such an expression is given after `=>`.
macro_rules! assert_agree {
    ($ctx:expr, $ty:ty => $to:ty, $edges:expr, |$a:ident, $b:ident| [$($e:expr $(=> $host:expr)?),* $(,)?]) => {
        assert_agree!($ctx, $ty => $to, $edges, |$a, $b| crate::numbers::same [$(($e) as $to $(=> ($host) as $to)?),*])
    };
    ($ctx:expr, $ty:ty => $to:ty, $edges:expr, |$a:ident, $b:ident| $wrap:path [$($e:expr $(=> $host:expr)?),* $(,)?]) => {{
        const TEXTS: &[&str] = &[$(stringify!($e)),*];
        const COUNT: usize = TEXTS.len();

        #[kernel]
        #[allow(clippy::unnecessary_cast, reason = "it depends on the type")]
        fn each(i: usize, pairs: &[($ty, $ty)], out: Out<[[$to; COUNT]]>) {
            let ($a, $b) = pairs[i];
            out[i] = [$($wrap($e)),*];
        }
        #[allow(clippy::unnecessary_cast, reason = "it depends on the type")]
        let on_host = |($a, $b): ($ty, $ty)| [$($wrap(assert_agree!(@host $e $(, $host)?))),*];

        let pairs = crate::numbers::pairs(&$edges);
        let out = $ctx.data(vec![[<$to>::default(); COUNT]; pairs.len()]);
        $ctx.parallel_for(pairs.len(), each(&$ctx.data(pairs.clone()), &out)).unwrap();
        for (pair, found) in pairs.into_iter().zip(out.to_vec().unwrap()) {
            for ((found, expected), text) in found.iter().zip(on_host(pair)).zip(TEXTS) {
                // By their text, so that NaN equals NaN and 0.0 differs from -0.0.
                let (found, expected) = (format!("{found:?}"), format!("{expected:?}"));
                assert_eq!(found, expected, "{text} on {} {pair:?}", stringify!($ty));
            }
        }
    }};
    (@host $e:expr) => { $e };
    (@host $e:expr, $host:expr) => { $host };
}

mod corpus;
mod floats;
mod halves;
mod integers;
mod library;

#[warploom::device]
fn same<T>(value: T) -> T {
    value
}

/// The edge values, less those that lead to subnormal numbers on a place where those may count as zero.
fn allowed<T: warploom::Float>(ctx: &warploom::Context, edges: &[T]) -> Vec<T> {
    let is_strict = ctx.require(warploom::Capability::StrictFloats).is_ok();
    let is_extreme = |edge: f64| edge != 0.0 && edge.is_finite() && edge.abs().log10().abs() > 18.0;
    (edges
        .iter()
        .copied()
        .filter(|edge| is_strict || !is_extreme(edge.cast())))
    .collect()
}

fn pairs<T: Copy>(edges: &[T]) -> Vec<(T, T)> {
    let with_each = |&a| edges.iter().map(move |&b| (a, b));
    edges.iter().flat_map(with_each).collect()
}
