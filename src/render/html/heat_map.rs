//! A heat map as a table of coloured cells.

use maud::{Markup, html};

use crate::model::text::printable;
use crate::report::heat_map::{Heat, HeatMap};

/// A map with more columns has small cells with no figures.
const MAX_LARGE_COLUMNS: usize = 16;

pub fn map(map: &HeatMap) -> Markup {
    let is_large = map.columns.len() <= MAX_LARGE_COLUMNS;
    html! {
        div.scroll { table.heat.large[is_large] {
            tr {
                th {}
                @for name in &map.columns { th scope="col" { (printable(name)) } }
            }
            @for (label, cells) in &map.rows {
                tr {
                    th { (printable(label)) }
                    @for cell in cells {
                        @if cell.heat == Heat::Untested {
                            td {}
                        } @else {
                            td class=(cell.heat.words()) title=(printable(&cell.detail)) {
                                @if is_large { (cell.figure) " " }
                                @if cell.heat.is_fault() { (cell.heat.mark()) }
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
                td class=(heat.words()) { @if heat.is_fault() { (heat.mark()) } }
                th { (heat.words()) }
            }
            td {}
            th { (Heat::Untested.words()) }
        } }
    }
}
