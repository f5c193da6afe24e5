// What differs between the C++ interfaces of clang 19 and 22.

#ifndef CRULLER_VERSION_CLANG_H
#define CRULLER_VERSION_CLANG_H

#include <clang/Basic/DiagnosticOptions.h>
#include <clang/Basic/Version.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/CompilerInvocation.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <memory>

namespace version {

using FileSystemRef = llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem>;
using InvocationRef = std::shared_ptr<clang::CompilerInvocation>;

#if CLANG_VERSION_MAJOR >= 22

// Options for diagnostics, which outlive what they are given to.
class DiagnosticOptions {
  public:
    clang::DiagnosticOptions &get() { return options; }

  private:
    clang::DiagnosticOptions options;
};

// A compiler that reads `files` and reports to `log`.
inline std::unique_ptr<clang::CompilerInstance>
make_compiler(const InvocationRef &invocation, const FileSystemRef &files, llvm::raw_ostream &log) {
    auto clang = std::make_unique<clang::CompilerInstance>(invocation);
    clang->setVirtualFileSystem(files);
    clang->createDiagnostics(new clang::TextDiagnosticPrinter(log, clang->getDiagnosticOpts()));
    return clang;
}

#else

class DiagnosticOptions {
  public:
    clang::DiagnosticOptions *get() { return options.get(); }

  private:
    llvm::IntrusiveRefCntPtr<clang::DiagnosticOptions> options{new clang::DiagnosticOptions};
};

inline std::unique_ptr<clang::CompilerInstance>
make_compiler(const InvocationRef &invocation, const FileSystemRef &files, llvm::raw_ostream &log) {
    auto clang = std::make_unique<clang::CompilerInstance>();
    clang->setInvocation(invocation);
    clang->createDiagnostics(new clang::TextDiagnosticPrinter(log, &clang->getDiagnosticOpts()));
    clang->createFileManager(files);
    return clang;
}

#endif

} // namespace version

#endif
