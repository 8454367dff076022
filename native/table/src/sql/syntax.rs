//! Parses a statement, with Spark's clauses for time travel.

use std::ops::ControlFlow;

use datafusion::error::Result;
use datafusion::sql::parser::{DFParser, DFParserBuilder, Statement};
use datafusion::sql::sqlparser::ast::{self, Expr, Ident, SetExpr, Visit, Visitor};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::ParserError;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use super::chains::balance_chains;
use super::names::{GIVEN, MOMENT_MARK, qualify_names};
use super::numbers::read_exponents_as_doubles;
use super::{Selection, refuse};

/// These keep planning within its stack. A chain of ORs is as deep as it is long.
const MAX_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 4000;
/// Of parentheses, subqueries and the fields of structs.
const MAX_NESTING: usize = 400;

pub fn parse(text: &str) -> Result<Statement> {
    let mut statements = parser(text)?.parse_statements()?;
    match (statements.pop_front(), statements.len()) {
        (Some(statement), 0) => Ok(statement),
        (None, _) => refuse("there is no query"),
        (_, more) => refuse(format!("one query can be run at a time, and here are {}", more + 1)),
    }
}

/// The filter is parsed apart, so it cannot be more than a condition.
pub fn selecting(selection: &Selection) -> Result<Statement> {
    let mut statement = parse(&format!("select * from {GIVEN}"))?;
    let ast::Statement::Query(query) = query_in(&mut statement)? else { return refuse("it is no query") };
    let SetExpr::Select(select) = &mut *query.body else { return refuse("it is no query") };
    if let Some(columns) = &selection.columns {
        let item = |name| ast::SelectItem::UnnamedExpr(Expr::Identifier(Ident::with_quote('"', name)));
        select.projection = columns.iter().map(item).collect();
    }
    if let Some(filter) = &selection.filter {
        let condition = parser(filter)?.parse_into_expr()?;
        if let Some(rest) = condition.alias {
            return refuse(format!("the filter goes on after its condition, with {rest}"));
        }
        select.selection = Some(condition.expr);
    }
    Ok(statement)
}

/// Readies a query for DataFusion's planner, and refuses any other statement.
pub fn prepare(statement: &mut Statement) -> Result<()> {
    let query = query_in(statement)?;
    if query.visit(&mut Depth(0)).is_break() {
        return refuse(format!("an expression is more than {MAX_DEPTH} deep: use IN in place of many ORs"));
    }
    balance_chains(query);
    qualify_names(query);
    read_exponents_as_doubles(query);
    Ok(())
}

fn query_in(statement: &mut Statement) -> Result<&mut ast::Statement> {
    match statement {
        Statement::Explain(explain) => query_in(&mut explain.statement),
        Statement::Statement(query) if matches!(**query, ast::Statement::Query(_)) => Ok(query),
        _ => refuse("only queries, SHOW TABLES and DESCRIBE can be run: SQL here changes nothing"),
    }
}

fn parser(text: &str) -> Result<DFParser<'static>> {
    if text.len() > MAX_BYTES {
        return refuse(format!("the query has {} bytes; the limit is {MAX_BYTES}", text.len()));
    }
    let tokens =
        Tokenizer::new(&GenericDialect, text.trim_start_matches('\u{feff}')).tokenize_with_location();
    DFParserBuilder::new(with_moments_as_names(tokens.map_err(ParserError::from)?))
        .with_recursion_limit(MAX_NESTING)
        .build()
}

/// DataFusion's dialect has no time travel, so `t VERSION AS OF 7` becomes a name with one more part.
fn with_moments_as_names(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let (mut kept, mut words): (Vec<TokenWithSpan>, Vec<(usize, String)>) = (Vec::new(), Vec::new());
    for token in tokens {
        let value = match &token.token {
            Token::Number(value, _) | Token::SingleQuotedString(value) => Some(value),
            _ => None,
        };
        if let Some((value, (start, kind))) = value.zip(clause_at_end(&words)) {
            kept.truncate(start);
            let part = Token::make_word(&format!("{MOMENT_MARK}{kind} {value}"), Some('"'));
            kept.extend([Token::Period, part].map(|part| TokenWithSpan::new(part, token.span)));
            words.clear();
            continue;
        }
        match &token.token {
            Token::Word(word) if word.quote_style.is_none() => {
                words.push((kept.len(), word.value.to_lowercase()))
            }
            Token::Whitespace(_) => {}
            _ => words.clear(),
        }
        kept.push(token);
    }
    kept
}

/// The place of the clause's first token, and its kind.
fn clause_at_end(words: &[(usize, String)]) -> Option<(usize, &'static str)> {
    let texts: Vec<&str> = words.iter().map(|(_, word)| word.as_str()).collect();
    let (before, kind) = match texts[..] {
        [ref before @ .., "version" | "system_version", "as", "of"] => (before, "version"),
        [ref before @ .., "timestamp" | "system_time", "as", "of"]
        | [ref before @ .., "timestamp" | "system_time", "as", "of", "timestamp"] => (before, "time"),
        _ => return None,
    };
    Some((words[before.strip_suffix(&["for"]).unwrap_or(before).len()].0, kind))
}

struct Depth(usize);

impl Visitor for Depth {
    type Break = ();

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 += 1;
        if self.0 > MAX_DEPTH { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<()> {
        self.0 -= 1;
        ControlFlow::Continue(())
    }
}
