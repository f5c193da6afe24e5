// Runs LLVM's inference of address spaces. Named in a pipeline, that pass asks a target machine
// which space is generic, and SPIR has none.

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/InitializePasses.h>
#include <llvm/Pass.h>
#include <llvm/PassRegistry.h>
#include <llvm/Transforms/Scalar.h>

extern "C" void cruller_infer_address_spaces(LLVMModuleRef module, unsigned generic) {
    llvm::initializeInferAddressSpacesPass(*llvm::PassRegistry::getPassRegistry());
    llvm::legacy::PassManager passes;
    passes.add(llvm::createInferAddressSpacesPass(generic));
    passes.run(*llvm::unwrap(module));
}
