//! Draws speed-ups as bars that start at 1, on a logarithmic axis.

use super::rows::Row;

const TICKS: [f64; 7] = [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0];
const NAMES_WIDTH: f64 = 150.0;
const DOUBLING_WIDTH: f64 = 80.0;
const WIDTH: f64 = NAMES_WIDTH + DOUBLING_WIDTH * TICKS.len() as f64;
const LINE_HEIGHT: f64 = 18.0;

/// Each panel is a title and its rows.
pub fn chart(panels: &[(&str, Vec<&Row>)]) -> String {
    let (mut body, mut y) = (String::new(), LINE_HEIGHT);
    for (title, rows) in panels {
        body += &axis(title, y, rows.len());
        for row in rows {
            y += LINE_HEIGHT;
            body += &bar(row, y);
        }
        y += 2.0 * LINE_HEIGHT;
    }
    let height = y - LINE_HEIGHT;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{body}</svg>
"#
    )
}

/// A bar stops at the edge of the picture, and its label still has the figure.
fn x_of(speedup: f64) -> f64 {
    let doublings = (speedup / TICKS[0]).log2();
    (NAMES_WIDTH + DOUBLING_WIDTH * doublings.clamp(0.0, TICKS.len() as f64 - 0.5)).round()
}

fn axis(title: &str, y: f64, rows: usize) -> String {
    let (top, height) = (y + 4.0, rows as f64 * LINE_HEIGHT + 2.0);
    let tick = |speedup: f64| {
        let (x, colour) = (
            x_of(speedup),
            if speedup == 1.0 { "black" } else { "gainsboro" },
        );
        format!(
            r#"<text x="{x}" y="{y}" text-anchor="middle">{speedup}×</text><path d="M{x} {top}v{height}" stroke="{colour}"/>
"#
        )
    };
    let title = format!(r#"<text x="6" y="{y}" font-weight="bold">{title}</text>"#);
    title + "\n" + &TICKS.map(tick).concat()
}

fn bar(row: &Row, y: f64) -> String {
    let (name, summary) = (&row.name, row.summary());
    let ([least, median, most], one) = (summary.map(x_of), x_of(1.0));
    let (middle, label_x, figure) = (y - 4.0, most.max(one) + 6.0, summary[1]);
    let colour = if figure < 1.0 {
        "darkorange"
    } else {
        "steelblue"
    };
    let decimals = match figure {
        ..1.5 => 2,
        ..10.0 => 1,
        _ => 0,
    };
    format!(
        r#"<text x="16" y="{y}">{name}</text><path d="M{one} {middle}H{median}" stroke="{colour}" stroke-width="12"/><path d="M{least} {middle}H{most}" stroke="black"/><text x="{label_x}" y="{y}">{figure:.decimals$}</text>
"#
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chart::rows;

    #[test]
    fn a_bar_runs_from_the_tick_at_one_to_that_of_its_median() {
        let mut rows = Vec::new();
        rows::add(&mut rows, r#"{"name":"dot","peer":"rayon","speedup":4}"#).unwrap();
        let svg = chart(&[("rayon", vec![&rows[0]])]);
        for part in [
            r#"x="230" y="18" text-anchor="middle">1×"#,
            r#"x="390" y="18" text-anchor="middle">4×"#,
            "M230 32H390",
            ">4.0<",
        ] {
            assert!(svg.contains(part), "{part} in {svg}");
        }
    }
}
