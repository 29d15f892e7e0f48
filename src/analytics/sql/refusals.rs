//! What polars would run without an error and get wrong, and what cannot be put right by rewording it.

use std::ops::ControlFlow;

use anyhow::Result;
use sqlparser::ast::{Expr, Function, Query, Select, SelectItem, TableFactor, Visit, Visitor, WindowType};

use super::syntax::{aggregates, holds, is_aggregate, is_column, is_named};
use crate::support::failure::could_not_run;

/// A cause, and what to write instead.
type Refusal = (&'static str, &'static str);

pub fn check(query: &Query) -> Result<()> {
    query.visit(&mut Check).break_value().map_or(Ok(()), |(cause, hint)| Err(could_not_run(cause, hint)))
}

struct Check;

fn stop_at(refusal: Option<Refusal>) -> ControlFlow<Refusal> {
    refusal.map_or(ControlFlow::Continue(()), ControlFlow::Break)
}

impl Visitor for Check {
    type Break = Refusal;

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Refusal> {
        let reads_a_file = matches!(table, TableFactor::Table { args: Some(_), .. } | TableFactor::Function { .. });
        stop_at(
            reads_a_file
                .then_some(("a query may read only harness's own tables", "`harness sql --schema` lists them.")),
        )
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Refusal> {
        let is_window = |part: &Expr| matches!(part, Expr::Function(call) if call.over.is_some());
        let shown =
            |is_wanted: &dyn Fn(&Expr) -> bool| select.projection.iter().any(|it: &SelectItem| holds(it, is_wanted));
        let has_groups = !select.group_by.to_string().trim_start_matches("GROUP BY").trim().is_empty();
        stop_at((shown(&is_window) && (has_groups || shown(&is_aggregate))).then_some((
            "polars cannot run a window over an aggregate",
            "Aggregate in a WITH clause, and put the window in the query around it.",
        )))
    }

    fn pre_visit_expr(&mut self, part: &Expr) -> ControlFlow<Refusal> {
        let Expr::Function(call) = part else { return ControlFlow::Continue(()) };
        stop_at(of_a_constant(call).or_else(|| in_a_window(call)))
    }
}

fn of_a_constant(call: &Function) -> Option<Refusal> {
    let is_constant = aggregates(call) && !is_named(call, "count") && !holds(&call.args, is_column);
    let can_be_reworded = is_named(call, "avg max min") && call.over.is_none() && call.filter.is_none();
    (is_constant && !can_be_reworded)
        .then_some(("polars takes a constant only once for each group", "Write COUNT(*), times the constant."))
}

fn in_a_window(call: &Function) -> Option<Refusal> {
    let window = match call.over.as_ref()? {
        WindowType::WindowSpec(window) if window.window_name.is_none() => window,
        _ => return Some(("polars cannot build one window on another", "Write the window out behind OVER.")),
    };
    if call.filter.is_some() {
        return Some(("polars gets FILTER wrong in a window", "Put a CASE inside the aggregate."));
    }
    (!window.order_by.is_empty() && aggregates(call) && !is_named(call, "count first last max min sum")).then_some((
        "polars has no running form of that aggregate",
        "For a mean, divide a running SUM by a running COUNT.",
    ))
}
