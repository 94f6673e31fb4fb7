//! A heat map as a table of coloured cells.

use maud::{Markup, html};

use crate::model::text::printable;
use crate::report::heat_map::{Heat, HeatMap};

/// A map with more columns has small cells with no figures, and names only some rows and columns.
const MOST_LARGE_COLUMNS: usize = 16;
const COLUMNS_A_NAME: usize = 10;
const MOST_NAMED_ROWS: usize = 32;

pub fn map(map: &HeatMap) -> Markup {
    let is_large = map.columns.len() <= MOST_LARGE_COLUMNS;
    let span = if is_large { 1 } else { COLUMNS_A_NAME };
    let rows_a_name = if map.rows.len() <= MOST_NAMED_ROWS { 1 } else { COLUMNS_A_NAME };
    html! {
        div.scroll { table.heat.large[is_large] {
            tr {
                th {}
                @for names in map.columns.chunks(span) {
                    th colspan=(names.len()) { span { (printable(&names[0])) } }
                }
            }
            @for (position, (label, cells)) in map.rows.iter().enumerate() {
                tr {
                    th { @if position % rows_a_name == 0 { (printable(label)) } }
                    @for cell in cells {
                        @if cell.heat == Heat::Untested {
                            td {}
                        } @else {
                            td class=(cell.heat.words()) title=(printable(&cell.detail)) {
                                @if is_large { (cell.figure) " " }
                                @if cell.heat > Heat::Fair { (cell.heat.mark()) }
                            }
                        }
                    }
                }
            }
        } }
    }
}

pub fn key() -> Markup {
    html! {
        table.heat.key { tr {
            @for heat in Heat::KEY {
                td class=(heat.words()) { @if heat > Heat::Fair { (heat.mark()) } }
                th { (heat.words()) }
            }
            td {}
            th { (Heat::Untested.words()) }
        } }
    }
}
