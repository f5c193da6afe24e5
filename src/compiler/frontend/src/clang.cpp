// Runs clang in this process. Every decision is made by the caller, in clang.rs: the arguments, and
// the contents of every file.

#include "../../llvm/src/version/clang.h"

#include <clang/AST/Expr.h>
#include <clang/Basic/DiagnosticParse.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/CompilerInvocation.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Rewrite/Frontend/Rewriters.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

// These three are declared again in clang.rs.
struct CrullerText {
    const char *data;
    size_t size;
};

struct CrullerFile {
    // Followed by a NUL, and valid for the whole job.
    CrullerText text;
    // Equal for any two paths to one file.
    uint64_t id;
};

struct CrullerJob {
    const char *const *args;
    size_t arg_count;
    void *caller;
    bool (*open)(void *caller, CrullerText path, CrullerFile *file);
    void (*log)(void *caller, CrullerText text);
    void (*output)(void *caller, CrullerText text);
};

namespace {

namespace fs = llvm::sys::fs;
namespace vfs = llvm::vfs;

CrullerText text_of(llvm::StringRef text) { return {text.data(), text.size()}; }

class File final : public vfs::File {
  public:
    File(std::string path, CrullerFile file) : path(std::move(path)), file(file) {}

    llvm::ErrorOr<vfs::Status> status() override {
        return vfs::Status(path, fs::UniqueID(0, file.id), {}, 0, 0, file.text.size,
                           fs::file_type::regular_file, fs::all_read);
    }

    llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine & /*name*/,
                                                                 int64_t /*size*/,
                                                                 bool /*needs_nul*/,
                                                                 bool /*is_volatile*/) override {
        return llvm::MemoryBuffer::getMemBuffer({file.text.data, file.text.size}, path);
    }

    std::error_code close() override { return {}; }

  private:
    std::string path;
    CrullerFile file;
};

class FileSystem final : public vfs::FileSystem {
  public:
    explicit FileSystem(const CrullerJob &job) : job(job) {}

    // Clang asks this only of directories. Were one missing, it would skip the paths inside, and
    // the caller would not learn that the result depends on their absence.
    llvm::ErrorOr<vfs::Status> status(const llvm::Twine &path) override {
        return vfs::Status(path, vfs::getNextVirtualUniqueID(), {}, 0, 0, 0,
                           fs::file_type::directory_file, fs::all_read);
    }

    llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine &path) override {
        std::string name = path.str();
        CrullerFile file{};
        if (!job.open(job.caller, text_of(name), &file)) {
            return std::make_error_code(std::errc::no_such_file_or_directory);
        }
        return std::make_unique<File>(std::move(name), file);
    }

    vfs::directory_iterator dir_begin(const llvm::Twine & /*path*/,
                                      std::error_code & /*error*/) override {
        return {};
    }

    std::error_code setCurrentWorkingDirectory(const llvm::Twine & /*path*/) override { return {}; }

    llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override {
        return std::string("/");
    }

  private:
    const CrullerJob &job;
};

// Clang warns of `#pragma OPENCL EXTENSION` for an extension that needs no pragma, or that it
// expects only in a later language. If the device has it, and so its macro, nothing is wrong.
class ExtensionPragmas final : public clang::PPCallbacks {
  public:
    explicit ExtensionPragmas(clang::Preprocessor &preprocessor) : preprocessor(preprocessor) {}

    void PragmaOpenCLExtension(clang::SourceLocation at_name, const clang::IdentifierInfo *name,
                               clang::SourceLocation after_name, unsigned /*state*/) override {
        if (!preprocessor.isMacroDefined(name)) {
            return;
        }
        clang::DiagnosticsEngine &diagnostics = preprocessor.getDiagnostics();
        diagnostics.pushMappings(at_name);
        for (const auto warning : {clang::diag::warn_pragma_unknown_extension,
                                   clang::diag::warn_pragma_unsupported_extension}) {
            diagnostics.setSeverity(warning, clang::diag::Severity::Ignored, at_name);
        }
        diagnostics.popMappings(after_name);
    }

  private:
    clang::Preprocessor &preprocessor;
};

// Clang takes `CLK_NULL_QUEUE`, which is 0, for a null pointer, and then crashes because a queue is
// no pointer in LLVM. This gives it the conversion that it uses for an event of 0.
class NullQueues final : public clang::ASTConsumer {
  public:
    bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
        std::vector<clang::Stmt *> pending;
        for (const clang::Decl *declaration : group) {
            pending.push_back(declaration->getBody());
        }
        while (!pending.empty()) {
            clang::Stmt *node = pending.back();
            pending.pop_back();
            if (node == nullptr) {
                continue;
            }
            auto *cast = llvm::dyn_cast<clang::CastExpr>(node);
            if (cast != nullptr && cast->getCastKind() == clang::CK_NullToPointer &&
                cast->getType()->isQueueT()) {
                cast->setCastKind(clang::CK_ZeroToOCLOpaqueType);
            }
            if (auto *block = llvm::dyn_cast<clang::BlockExpr>(node)) {
                pending.push_back(block->getBody());
            }
            pending.insert(pending.end(), node->child_begin(), node->child_end());
        }
        return true;
    }
};

class Compile final : public clang::EmitLLVMOnlyAction {
  public:
    using EmitLLVMOnlyAction::EmitLLVMOnlyAction;

    std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &clang,
                                                          llvm::StringRef file) override {
        std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
        consumers.push_back(std::make_unique<NullQueues>());
        consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(clang, file));
        return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
    }

    void ExecuteAction() override {
        clang::Preprocessor &preprocessor = getCompilerInstance().getPreprocessor();
        preprocessor.addPPCallbacks(std::make_unique<ExtensionPragmas>(preprocessor));
        EmitLLVMOnlyAction::ExecuteAction();
    }
};

class InlineIncludes final : public clang::PreprocessorFrontendAction {
  public:
    std::string text;

    void ExecuteAction() override {
        llvm::raw_string_ostream stream(text);
        clang::CompilerInstance &clang = getCompilerInstance();
        RewriteIncludesInInput(clang.getPreprocessor(), &stream, clang.getPreprocessorOutputOpts());
    }
};

bool run(const CrullerJob &job, clang::FrontendAction &action) {
    std::string log;
    llvm::raw_string_ostream stream(log);
    auto invocation = std::make_shared<clang::CompilerInvocation>();
    version::DiagnosticOptions defaults;
    clang::DiagnosticsEngine early(llvm::makeIntrusiveRefCnt<clang::DiagnosticIDs>(),
                                   defaults.get(),
                                   new clang::TextDiagnosticPrinter(stream, defaults.get()));
    bool succeeded =
        clang::CompilerInvocation::CreateFromArgs(*invocation, {job.args, job.arg_count}, early);
    if (succeeded) {
        const auto clang =
            version::make_compiler(invocation, llvm::makeIntrusiveRefCnt<FileSystem>(job), stream);
        clang->setVerboseOutputStream(stream);
        succeeded = clang->ExecuteAction(action);
    }
    job.log(job.caller, text_of(log));
    return succeeded;
}

} // namespace

// The job's module, or null.
extern "C" LLVMModuleRef cruller_clang_compile(const CrullerJob *job, LLVMContextRef context) {
    Compile action(llvm::unwrap(context));
    return run(*job, action) ? llvm::wrap(action.takeModule().release()) : nullptr;
}

// Outputs the job's source, with the text of each included file in the place of its #include.
extern "C" bool cruller_clang_inline_includes(const CrullerJob *job) {
    InlineIncludes action;
    const bool succeeded = run(*job, action);
    job->output(job->caller, text_of(action.text));
    return succeeded;
}
