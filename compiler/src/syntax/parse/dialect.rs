//! PostgreSQL's grammar for sqlparser, whose own dialect binds some operators differently.

use std::any::TypeId;

use sqlparser::ast::{Expr, UnaryOperator};
use sqlparser::dialect::{Dialect, PostgreSqlDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

#[derive(Debug)]
pub struct Postgres;

const BASE: PostgreSqlDialect = PostgreSqlDialect {};

/// Between the base dialect's `COLLATE` and `[]`.
const SIGN: u8 = 125;

macro_rules! inherit {
    ($($name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)*) => {
        $(fn $name(&self, $($arg: $ty),*) -> $result { BASE.$name($($arg),*) })*
    };
}

impl Dialect for Postgres {
    inherit! {
        dialect() -> TypeId;
        prec_value(precedence: Precedence) -> u8;
        is_identifier_start(c: char) -> bool;
        is_identifier_part(c: char) -> bool;
        is_delimited_identifier_start(c: char) -> bool;
        is_custom_operator_part(c: char) -> bool;
        is_reserved_for_identifier(keyword: Keyword) -> bool;
        is_table_alias(keyword: &Keyword, parser: &mut Parser) -> bool;
        supports_string_literal_column_alias(explicit: bool) -> bool;
        supports_string_literal_table_alias(explicit: bool) -> bool;
        allow_extract_custom() -> bool;
        allow_extract_single_quotes() -> bool;
        supports_array_typedef_with_brackets() -> bool;
        supports_bitwise_shift_operators() -> bool;
        supports_comma_separated_trim() -> bool;
        supports_cte_materialization() -> bool;
        supports_empty_projections() -> bool;
        supports_filter_during_aggregation() -> bool;
        supports_geometric_types() -> bool;
        supports_group_by_expr() -> bool;
        supports_interval_options() -> bool;
        supports_left_associative_joins_without_parens() -> bool;
        supports_named_fn_args_with_assignment_operator() -> bool;
        supports_nested_comments() -> bool;
        supports_non_decimal_integer_literals() -> bool;
        supports_notnull_operator() -> bool;
        supports_numeric_literal_underscores() -> bool;
        supports_string_escape_constant() -> bool;
        supports_table_inheritance_markers() -> bool;
        supports_tilde_like_match_operator() -> bool;
        supports_unicode_string_literal() -> bool;
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match &parser.peek_token_ref().token {
            Token::Tilde
            | Token::TildeAsterisk
            | Token::ExclamationMarkTilde
            | Token::ExclamationMarkTildeAsterisk
            | Token::DoubleTilde
            | Token::DoubleTildeAsterisk
            | Token::ExclamationMarkDoubleTilde
            | Token::ExclamationMarkDoubleTildeAsterisk => {
                Some(Ok(BASE.prec_value(Precedence::PgOther)))
            }
            _ => BASE.get_next_precedence(parser),
        }
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let (op, precedence) = match parser.peek_token_ref().token {
            Token::Minus => (UnaryOperator::Minus, SIGN),
            Token::Plus => (UnaryOperator::Plus, SIGN),
            Token::Tilde => (
                UnaryOperator::BitwiseNot,
                BASE.prec_value(Precedence::PgOther),
            ),
            _ => return None,
        };
        parser.advance_token();
        let operand = parser.parse_subexpr(precedence);
        Some(operand.map(|expr| Expr::UnaryOp {
            op,
            expr: Box::new(expr),
        }))
    }
}
