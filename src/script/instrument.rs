//! Puts checks before a module's writes, which `js/writes.js` explains. They are spliced into stripped code, and add no lines.

use ahash::AHashSet;
use oxc::allocator::Allocator;
use oxc::ast::ast::*;
use oxc::ast_visit::{Visit, walk};
use oxc::parser::Parser;
use oxc::semantic::{ScopeFlags, ScopeId, Scoping, SemanticBuilder, SymbolId};
use oxc::span::{GetSpan, SourceType, Span};

/// A module imports its own exports by this name.
pub(super) const SELF: &str = "tickshard:self";
const HEADER: &str = "import { watching as $$watching, touch as $$touch, loading as $$loading, keep as $$keep, \
    refuse as $$refuse, unsealed as $$unsealed } from 'tickshard:writes.js'; var $$target; ";

pub(super) struct Instrumented {
    pub code: String,
    /// What it imports, as written.
    pub imports: Vec<String>,
    pub has_dynamic_import: bool,
    pub is_module: bool,
}

/// Only the game's own modules are kept from changing their variables.
pub(super) fn instrument(code: &str, is_own: bool) -> Instrumented {
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, code, SourceType::mjs()).parse();
    let scoping = SemanticBuilder::new().build(&parsed.program).semantic.into_scoping();
    let mut pass = Pass { scoping: &scoping, is_own, edits: Vec::new(), marked: AHashSet::new(), assignment: None };
    let mut out = HEADER.to_owned();
    if is_own {
        let kept = pass.keep(parsed.program.scope_id(), |_| true).unwrap_or_default();
        out += &format!("import * as $$self from '{SELF}'; $$keep(() => ({{ ...$$self }})); {kept}; ");
    }
    pass.visit_program(&parsed.program);

    pass.edits.sort_by_key(|&(at, _)| at);
    let mut copied = parsed.program.hashbang.as_ref().map_or(0, |line| line.span.end as usize);
    for (at, text) in pass.edits {
        out += &code[std::mem::replace(&mut copied, at as usize)..at as usize];
        out += &text;
    }
    let record = &parsed.module_record;
    let is_common_js = ["module", "exports", "require"]
        .iter()
        .any(|name| scoping.root_unresolved_references().keys().any(|used| used.as_str() == *name));
    Instrumented {
        code: out + &code[copied..],
        imports: record.requested_modules.keys().map(ToString::to_string).collect(),
        has_dynamic_import: !record.dynamic_imports.is_empty(),
        is_module: record.has_module_syntax || !is_common_js,
    }
}

struct Pass<'a> {
    scoping: &'a Scoping,
    is_own: bool,
    /// Text to insert, and where. Of two in one place, the earlier comes first.
    edits: Vec<(u32, String)>,
    /// The scopes that note whether they began while the game was loading.
    marked: AHashSet<ScopeId>,
    /// The module's and closures' variables that the innermost assignment writes to.
    assignment: Option<Vec<SymbolId>>,
}

impl Pass<'_> {
    fn function_of(&self, scope: ScopeId) -> Option<ScopeId> {
        self.scoping.scope_ancestors(scope).find(|&scope| self.scoping.scope_flags(scope).is_function())
    }

    /// Whether code in `scope` could use the variable after the function that declares it has returned.
    fn is_captured_by(&self, symbol: SymbolId, scope: ScopeId) -> bool {
        self.function_of(self.scoping.symbol_scope_id(symbol)) != self.function_of(scope)
    }

    /// The call that has some of a scope's variables frozen once the game has loaded.
    fn keep(&self, scope: ScopeId, is_kept: impl Fn(SymbolId) -> bool) -> Option<String> {
        let symbols = self.scoping.iter_bindings_in(scope);
        let symbols = symbols.filter(|&symbol| !self.scoping.symbol_flags(symbol).is_import() && is_kept(symbol));
        keep_all(symbols.map(|symbol| self.scoping.symbol_name(symbol).to_owned()))
    }

    /// The statement to begin a scope with, if closures use its variables.
    fn mark(&mut self, scope: ScopeId) -> Option<String> {
        let is_captured = |symbol| {
            self.scoping.get_resolved_references(symbol).any(|used| self.is_captured_by(symbol, used.scope_id()))
        };
        let kept = self.keep(scope, is_captured).filter(|_| self.is_own)?;
        self.marked.insert(scope);
        Some(format!(" const $$early{} = {kept}; ", scope.index()))
    }

    fn mark_block(&mut self, scope: ScopeId, block: Span) {
        let statement = self.mark(scope);
        self.edits.extend(statement.map(|statement| (block.start + 1, statement)));
    }

    fn assign(&mut self, span: Span, visit: impl FnOnce(&mut Self)) {
        let (place, outer) = (self.edits.len(), self.assignment.replace(Vec::new()));
        visit(self);
        let written = std::mem::replace(&mut self.assignment, outer).unwrap_or_default();
        let check = |&symbol: &SymbolId| {
            let (scope, name) = (self.scoping.symbol_scope_id(symbol), self.scoping.symbol_name(symbol));
            let early =
                if self.marked.contains(&scope) { format!("$$early{} && ", scope.index()) } else { String::new() };
            format!("{early}$$refuse('{name}'), ")
        };
        if !written.is_empty() {
            self.edits.insert(place, (span.start, format!("({}", written.iter().map(check).collect::<String>())));
            self.edits.push((span.end, ")".into()));
        }
    }

    /// A loop assigns to its left side, which is checked before the right side is read.
    fn each<'a>(&mut self, left: &ForStatementLeft<'a>, right: &Expression<'a>, body: &Statement<'a>) {
        self.assign(right.span(), |pass| {
            pass.visit_for_statement_left(left);
            pass.visit_expression(right);
        });
        self.visit_statement(body);
    }

    /// `in_chain` is for `delete a?.b.c`, where the brackets would end the chain.
    fn write_to(&mut self, member: &MemberExpression, in_chain: bool) {
        let rejoin = match member {
            _ if !in_chain || member.optional() => "",
            MemberExpression::ComputedMemberExpression(_) => "?.",
            _ => "?",
        };
        let (before, after) = match member {
            _ if member.object().is_super() => ("", String::new()),
            MemberExpression::PrivateFieldExpression(_) if !self.is_own => ("", String::new()),
            MemberExpression::PrivateFieldExpression(it) => ("$$unsealed(", format!(", '#{}')", it.field.name)),
            _ => ("($$target = ", format!(", $$watching && $$touch($$target), $$target){rejoin}")),
        };
        let object = member.object();
        self.edits.push((object.span().start, before.into()));
        self.visit_expression(object);
        self.edits.push((object.span().end, after));
        if let MemberExpression::ComputedMemberExpression(it) = member {
            self.visit_expression(&it.expression);
        }
    }
}

fn keep_all(places: impl Iterator<Item = String>) -> Option<String> {
    let readers: String = places.map(|place| format!("() => {place}, ")).collect();
    (!readers.is_empty()).then(|| format!("$$loading && $$keep({readers})"))
}

impl<'a> Visit<'a> for Pass<'_> {
    fn visit_simple_assignment_target(&mut self, it: &SimpleAssignmentTarget<'a>) {
        match it.as_member_expression() {
            Some(member) => self.write_to(member, false),
            None => walk::walk_simple_assignment_target(self, it),
        }
    }

    fn visit_unary_expression(&mut self, it: &UnaryExpression<'a>) {
        match it.argument.without_parentheses() {
            _ if !it.operator.is_delete() => {}
            Expression::ChainExpression(chain) if let Some(member) = chain.expression.as_member_expression() => {
                return self.write_to(member, true);
            }
            argument if let Some(member) = argument.as_member_expression() => return self.write_to(member, false),
            _ => {}
        }
        walk::walk_unary_expression(self, it);
    }

    fn visit_assignment_expression(&mut self, it: &AssignmentExpression<'a>) {
        self.assign(it.span, |pass| walk::walk_assignment_expression(pass, it));
    }

    fn visit_update_expression(&mut self, it: &UpdateExpression<'a>) {
        self.assign(it.span, |pass| walk::walk_update_expression(pass, it));
    }

    fn visit_for_of_statement(&mut self, it: &ForOfStatement<'a>) {
        self.each(&it.left, &it.right, &it.body);
    }

    fn visit_for_in_statement(&mut self, it: &ForInStatement<'a>) {
        self.each(&it.left, &it.right, &it.body);
    }

    fn visit_identifier_reference(&mut self, it: &IdentifierReference<'a>) {
        let used = self.scoping.get_reference(it.reference_id());
        let Some(symbol) = used.symbol_id().filter(|_| self.is_own && used.is_write()) else { return };
        let scope = self.scoping.symbol_scope_id(symbol);
        let is_captured = self.marked.contains(&scope) && self.is_captured_by(symbol, used.scope_id());
        if is_captured || self.scoping.scope_flags(scope).is_top() {
            self.assignment.iter_mut().for_each(|written| written.push(symbol));
        }
    }

    fn visit_function_body(&mut self, it: &FunctionBody<'a>) {
        let outer = self.assignment.take();
        walk::walk_function_body(self, it);
        self.assignment = outer;
    }

    fn visit_function(&mut self, it: &Function<'a>, flags: ScopeFlags) {
        it.body.iter().for_each(|body| self.mark_block(it.scope_id(), body.span));
        walk::walk_function(self, it, flags);
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        let body = it.body.span();
        if matches!(it.body, ArrowFunctionBody::FunctionBody(_)) {
            self.mark_block(it.scope_id(), body);
        } else if let Some(statement) = self.mark(it.scope_id()) {
            self.edits.push((body.start, format!("{{{statement}return (")));
            walk::walk_arrow_function_expression(self, it);
            return self.edits.push((body.end, "); }".into()));
        }
        walk::walk_arrow_function_expression(self, it);
    }

    fn visit_block_statement(&mut self, it: &BlockStatement<'a>) {
        self.mark_block(it.scope_id(), it.span);
        walk::walk_block_statement(self, it);
    }

    /// Only a class itself can read its private fields.
    fn visit_class_body(&mut self, it: &ClassBody<'a>) {
        for (is_static, field) in [(false, "#$$fields"), (true, "static #$$statics")] {
            let private = it.body.iter().filter_map(|element| match element {
                ClassElement::PropertyDefinition(it) if self.is_own && it.r#static == is_static => {
                    it.key.private_name()
                }
                _ => None,
            });
            let kept = keep_all(private.map(|name| format!("this.#{name}")));
            self.edits.extend(kept.map(|kept| (it.span.start + 1, format!(" {field} = {kept};"))));
        }
        walk::walk_class_body(self, it);
    }
}
