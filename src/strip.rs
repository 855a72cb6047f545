//! Turns TypeScript into JavaScript. It checks no types, and reads no `tsconfig.json`.

use std::path::{Path, PathBuf};

use oxc::allocator::Allocator;
use oxc::codegen::{Codegen, CodegenOptions};
use oxc::diagnostics::Diagnostics;
use oxc::parser::Parser;
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::transformer::{TransformOptions, Transformer};

/// A module without its types.
pub(crate) struct Stripped {
    pub code: String,
    /// The source map as a `data:` URL, for a browser's debugger.
    pub map_url: String,
    /// For each line of `code`, the line of the source that it comes from, counted from 1.
    pub lines: Vec<u32>,
}

/// The first fault in a module. Lines and columns count from 1.
#[derive(Debug, thiserror::Error)]
#[error("{}:{line}:{column}: {message}", path.display())]
pub(crate) struct SyntaxError {
    pub path: PathBuf,
    pub line: usize,
    pub column: usize,
    pub message: String,
}

/// Enums, namespaces and parameter properties become code, and imports that only types use are dropped. `path` gives
/// the language, and names the module in errors and in the map.
/// The parser recurses, so call this on a thread with a large stack.
pub(crate) fn strip(source: &str, path: &Path) -> Result<Stripped, SyntaxError> {
    let source = source.trim_start_matches('\u{feff}');
    let check = |diagnostics: &Diagnostics| {
        let Some(error) = diagnostics.errors().next() else { return Ok(()) };
        let label = error.labels.iter().max_by_key(|label| (label.primary(), label.offset()));
        let before = &source[..source.floor_char_boundary(label.map_or(0, |label| label.offset() as usize))];
        Err(SyntaxError {
            path: path.into(),
            line: before.split('\n').count(),
            column: before.chars().rev().take_while(|&c| c != '\n').count() + 1,
            message: error.message.to_string(),
        })
    };
    let allocator = Allocator::default();
    // A few expressions, such as `a < b > (c)`, mean something else in TypeScript.
    let is_javascript = path.extension().is_some_and(|ending| ending == "js" || ending == "mjs");
    let language = if is_javascript { SourceType::mjs() } else { SourceType::ts().with_module(true) };
    let mut parsed = Parser::new(&allocator, source, language).parse();
    check(&parsed.diagnostics)?;
    let analysed = SemanticBuilder::new_compiler().with_enum_eval(true).build(&parsed.program);
    check(&analysed.diagnostics)?;
    let scoping = analysed.semantic.into_scoping();
    let transformer = Transformer::new(&allocator, path, &TransformOptions::default());
    check(&transformer.build_with_scoping(scoping, &mut parsed.program).diagnostics)?;
    let options = CodegenOptions { source_map_path: Some(path.into()), ..CodegenOptions::default() };
    let printed = Codegen::new().with_options(options).build(&parsed.program);
    let (map, mut lines) = (printed.map.unwrap_or_default(), Vec::new());
    for token in map.get_tokens() {
        lines.resize(lines.len().max(token.get_dst_line() as usize + 1), token.get_src_line() + 1);
    }
    Ok(Stripped { map_url: map.to_data_url(), lines, code: printed.code })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_and_their_imports_are_removed() {
        let source = "\u{feff}import { Dot } from './dot.ts';\r\nexport const x = (dot: Dot): number => dot.x;\r\n";
        assert_eq!(strip(source, Path::new("a.ts")).unwrap().code, "export const x = (dot) => dot.x;\n");
    }

    #[test]
    fn an_error_has_its_place() {
        let error = strip("let é = 1;\nlet ü = ;", Path::new("a.ts")).err().unwrap();
        assert_eq!(error.to_string(), "a.ts:2:9: Unexpected token");
    }
}
