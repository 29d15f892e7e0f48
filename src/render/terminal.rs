//! A document for a terminal: tables that fit its width, and colour only where it is wanted.

use std::io::IsTerminal;

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, LineStyle, TableStyle, Width};
use jiff::tz::TimeZone;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{Block, Cell, Document, Table, safe, without_controls};

const GAP: usize = 2;
const NARROWEST_PROSE: usize = 20;

#[derive(Clone, Copy)]
pub struct Screen {
    /// None for a pipe, which takes lines of any length.
    pub width: Option<usize>,
    pub colour: bool,
}

impl Screen {
    pub fn of_stdout() -> Screen {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let stated = variable("COLUMNS").and_then(|columns| columns.parse().ok());
        let width = stated.or_else(|| comfy_table::Table::new().width()).filter(|width| *width >= 20).map(usize::from);
        let colour = std::io::stdout().is_terminal()
            && variable("NO_COLOR").is_none()
            && variable("TERM").as_deref() != Some("dumb");
        Screen { width, colour }
    }

    fn paint(self, code: &str, text: &str) -> String {
        if self.colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }

    fn wrap(self, text: &str, indent: &str) -> String {
        let Some(width) = self.width else { return text.to_owned() };
        let (mut out, mut used) = (String::new(), 0);
        for word in text.split(' ') {
            if used > 0 && used + 1 + word.width() > width - indent.len() {
                (out, used) = (out + "\n" + indent, 0);
            } else if !out.is_empty() {
                (out, used) = (out + " ", used + 1);
            }
            out += word;
            used = word.rsplit_once('\n').map_or(used + word.width(), |(_, last)| last.width());
        }
        out
    }
}

pub fn terminal(document: &Document, screen: Screen, zone: &TimeZone) -> String {
    let mut out = String::new();
    let mut previous: Option<&Block> = None;
    for block in &document.blocks {
        let text = match block {
            Block::Heading(text) => screen.paint("1", &safe(text)),
            Block::Text(text) => screen.wrap(&safe(text), ""),
            Block::Note(text) => screen.paint("2", &screen.wrap(&safe(text), "")),
            Block::List(items) => {
                items.iter().map(|item| format!("- {}", screen.wrap(&safe(item), "  "))).collect::<Vec<_>>().join("\n")
            }
            Block::Verbatim(text) => safe(text).trim_end().to_owned(),
            Block::Excerpt(title, text, highlights) => {
                let (mut marked, mut shown) = (String::new(), 0);
                for range in highlights {
                    marked += &without_controls(&text[shown..range.start]);
                    marked += &screen.paint("1;33", &without_controls(&text[range.clone()]));
                    shown = range.end;
                }
                marked += &without_controls(&text[shown..]);
                format!("{}\n  {}", screen.paint("36", &safe(title)), screen.wrap(&marked, "  "))
            }
            Block::Table(rows) if !rows.rows.is_empty() => table(rows, screen, zone),
            Block::Table(_) | Block::Chart(_) => continue,
        };
        if !matches!((previous, block), (None | Some(Block::Heading(_)), _) | (Some(Block::Note(_)), Block::Note(_))) {
            out.push('\n');
        }
        (out, previous) = (out + &text + "\n", Some(block));
    }
    out
}

fn table(table: &Table, screen: Screen, zone: &TimeZone) -> String {
    let header: Vec<String> = table.columns.iter().map(|name| safe(name)).collect();
    let mut rows: Vec<Vec<String>> =
        table.rows.iter().map(|row| row.iter().map(|cell| cell.shown(zone)).collect()).collect();
    let widest = |column: usize| {
        rows.iter().chain([&header]).filter_map(|row| row.get(column)).map(|text| text.width()).max().unwrap_or(0)
    };
    let mut widths: Vec<usize> = (0..header.len()).map(widest).collect();
    let is_prose = |column: usize| table.rows.iter().any(|row| matches!(row.get(column), Some(Cell::Prose(_))));
    let prose: Vec<usize> = (0..header.len()).filter(|&column| is_prose(column)).collect();
    let total = |widths: &[usize]| widths.iter().sum::<usize>() + GAP * widths.len().saturating_sub(1);
    // Prose gives way first, so that a row stays on one line for as long as possible.
    while screen.width.is_some_and(|width| total(&widths) > width) {
        let Some(&column) =
            prose.iter().filter(|&&column| widths[column] > NARROWEST_PROSE).max_by_key(|&&column| widths[column])
        else {
            break;
        };
        widths[column] -= 1;
    }
    for row in &mut rows {
        row.iter_mut().zip(&widths).for_each(|(text, width)| fit(text, *width));
    }
    let mut drawn = comfy_table::Table::new();
    drawn.load_style(TableStyle::new().header_separator(LineStyle::none().fill('─')));
    drawn.set_header(header.iter().map(|name| screen.paint("1", name))).add_rows(rows);
    if let Some(width) = screen.width.filter(|width| total(&widths) > *width) {
        drawn.set_content_arrangement(ContentArrangement::Dynamic).set_width(width as u16);
    }
    for (index, column) in drawn.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { GAP as u16 }, 0));
        if table.is_numeric(index) {
            column.set_cell_alignment(CellAlignment::Right);
            let digits = table
                .rows
                .iter()
                .filter_map(|row| row.get(index))
                .map(|cell| cell.shown(zone).width())
                .max()
                .unwrap_or(0);
            column.set_constraint(ColumnConstraint::LowerBoundary(Width::Fixed((digits + GAP) as u16)));
        }
    }
    drawn.trim_fmt()
}

fn fit(text: &mut String, width: usize) {
    if text.width() > width {
        let mut used = 1;
        let fits = |character: &char| {
            used += character.width().unwrap_or(0);
            used <= width
        };
        *text = text.chars().take_while(fits).chain(['…']).collect();
    }
}
