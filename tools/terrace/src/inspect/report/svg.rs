//! Draws a memory plan as time against offset.

use super::Summary;
use super::formulas::EXAMPLE_SIZE;
use super::memory::{Arena, Buffer};

const WIDTH: f64 = 960.0;
const PANEL_HEIGHT: f64 = 480.0;
// The plot within a panel.
const LEFT: f64 = 90.0;
const TOP: f64 = 56.0;
const PLOT_WIDTH: f64 = 840.0;
const PLOT_HEIGHT: f64 = 380.0;
/// About how much room a character of a label takes.
const CHARACTER: (f64, f64) = (6.5, 13.0);
const FILLS: [&str; 6] = ["#a6cee3", "#b2df8a", "#fdbf6f", "#cab2d6", "#fb9a99", "#ffed8f"];

pub(super) fn draw(summary: &Summary) -> String {
    let memory = summary.memory.clone().unwrap_or_default();
    let mut panels = vec![(format!("@{}", summary.entry), &memory.arena)];
    if let Some(arena) = &memory.symbolic_arena {
        panels.retain(|(_, arena)| !arena.buffers.is_empty());
        panels.push((format!("@{}, if every size is {EXAMPLE_SIZE}", summary.entry), arena));
    }
    let height = PANEL_HEIGHT * panels.len() as f64;
    let panels = panels.iter().zip(0..).map(|((title, arena), number)| {
        format!("<g transform=\"translate(0 {})\">\n{}</g>\n", PANEL_HEIGHT * f64::from(number), panel(title, arena))
    });
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="11">
<rect width="{WIDTH}" height="{height}" fill="white"/>
{}</svg>
"#,
        String::from_iter(panels)
    )
}

fn panel(title: &str, arena: &Arena) -> String {
    let Arena { bytes, peak_bytes, unshared_bytes, buffers, .. } = arena;
    // Only the order of the births and deaths matters, so they are spaced evenly.
    let mut times: Vec<_> = buffers.iter().flat_map(|buffer| [buffer.lifetime.0, buffer.lifetime.1]).collect();
    times.sort_unstable();
    times.dedup();
    let x = |time: i64| {
        LEFT + PLOT_WIDTH * times.partition_point(|&other| other < time) as f64 / (times.len().max(2) - 1) as f64
    };
    let y = |offset: u64| TOP + PLOT_HEIGHT * (1.0 - offset as f64 / (*bytes).max(1) as f64);

    let figures = format!(
        "arena {}, peak alive {} (dashed), without reuse {}",
        size(*bytes),
        size(*peak_bytes),
        size(*unshared_bytes)
    );
    let mut lines = vec![
        text((LEFT, 24.0), r#"font-size="15" font-weight="bold""#, title),
        text((LEFT, 42.0), "", &figures),
        text(
            (LEFT + PLOT_WIDTH / 2.0, TOP + PLOT_HEIGHT + 22.0),
            r#"text-anchor="middle""#,
            "time, in the order of the ops",
        ),
        format!(
            r##"<rect x="{LEFT}" y="{TOP}" width="{PLOT_WIDTH}" height="{PLOT_HEIGHT}" fill="#f6f6f6" stroke="#999"/>"##
        ),
    ];
    for offset in (0..=4).map(|quarters| bytes / 4 * quarters).take(if *bytes == 0 { 0 } else { 5 }) {
        lines.push(text((LEFT - 8.0, y(offset) + 4.0), r#"text-anchor="end""#, &size(offset)));
    }
    for (Buffer { ty, offset, bytes, lifetime, position, .. }, fill) in buffers.iter().zip(FILLS.iter().cycle()) {
        let (left, top) = (x(lifetime.0), y(offset.saturating_add(*bytes)));
        let (width, height) = (x(lifetime.1) - left, y(*offset) - top);
        let place = position.as_ref().map(|position| format!(", from {position}")).unwrap_or_default();
        lines.push(format!(
            r##"<rect x="{left:.1}" y="{top:.1}" width="{width:.1}" height="{height:.2}" fill="{fill}" stroke="#444" stroke-width="0.5"><title>{}</title></rect>"##,
            escape(&format!("{ty}: {bytes} bytes at {offset}{place}"))
        ));
        let label = ty.trim_start_matches("tensor<").trim_end_matches('>');
        if width > CHARACTER.0 * label.len() as f64 && height > CHARACTER.1 {
            lines.push(text((left + width / 2.0, top + height / 2.0 + 4.0), r#"text-anchor="middle""#, label));
        }
    }
    if !buffers.is_empty() {
        lines.push(format!(
            r##"<path d="M{LEFT} {:.1}h{PLOT_WIDTH}" stroke="#c00" stroke-dasharray="6 4"/>"##,
            y(*peak_bytes)
        ));
    }
    lines.join("\n") + "\n"
}

fn text((x, y): (f64, f64), attributes: &str, contents: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{}</text>"#, escape(contents))
}

fn size(bytes: u64) -> String {
    match [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|&(_, shift)| bytes >> shift > 0) {
        Some((unit, shift)) => format!("{:.1} {unit}", bytes as f64 / f64::from(1 << shift)),
        None => format!("{bytes} B"),
    }
}

/// Makes text safe between tags. XML cannot hold most control characters even as references.
fn escape(text: &str) -> String {
    let legal = text.replace(|c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}'), "\u{FFFD}");
    legal.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
