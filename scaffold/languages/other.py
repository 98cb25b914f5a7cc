"""Languages that have only a grammar to compare formatting, a naming rule for tests, or tools."""

from scaffold.languages.base import Language
from scaffold.languages.tools import Tool, ToolCategory

_SNAKE_CASE_TEST = r"_(tests?|spec)\.(exs|dart|c|cc|cpp|sh)$"
_PASCAL_CASE_TEST = r"[a-z0-9](Tests?|Spec|IT)\.\w+$"

OTHER_LANGUAGES = (
    Language(
        "Bash",
        {".sh": "bash", ".bash": "bash"},
        test_path_pattern=_SNAKE_CASE_TEST,
        tools=(Tool("shellcheck", ToolCategory.LINT),),
    ),
    Language(
        "Bats",
        {".bats": None},
        test_path_pattern=r"\.bats$",
        tools=(Tool("bats", ToolCategory.TEST),),
    ),
    Language(
        "C and C++",
        dict.fromkeys((".c", ".h", ".cc", ".cpp", ".hpp"), "cpp"),
        test_path_pattern=_SNAKE_CASE_TEST,
        formatter_pattern="clang-format",
        tools=(Tool("ctest", ToolCategory.TEST),),
    ),
    Language("CSS", {".css": "css"}),
    Language("Dart", {".dart": None}, test_path_pattern=_SNAKE_CASE_TEST),
    Language(
        "Elixir",
        {".exs": None},
        test_path_pattern=_SNAKE_CASE_TEST,
        tools=(Tool("credo", ToolCategory.LINT), Tool("dialyzer", ToolCategory.TYPECHECK)),
    ),
    Language("JSON", {".json": "json", ".jsonc": "json"}),
    Language("Perl", script_command_pattern=r"perl [\w./-]+\.pl"),
    Language(
        "PHP",
        {".php": "php"},
        script_command_pattern=r"php [\w./-]+\.php",
        test_path_pattern=_PASCAL_CASE_TEST,
        tools=(
            Tool("phpunit", ToolCategory.TEST),
            Tool("pest", ToolCategory.TEST),
            Tool("phpstan", ToolCategory.LINT),
        ),
    ),
    Language("Scala", {".scala": None}, test_path_pattern=_PASCAL_CASE_TEST),
)
