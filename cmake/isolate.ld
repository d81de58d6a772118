/* For `ld -r` on a file of dispatched kernels. Its static initialisers may hold instructions that the CPU lacks, so
   they become a plain list, which runs only once the file has been chosen. */

/* Of the groups that share a name, a linker keeps one and drops the rest. This file's must all stay its own. */
FORCE_GROUP_ALLOCATION

SECTIONS {
  .data.rel.ro.sinter_initializers 0 : ALIGN(8) {
    *(.sinter_plain_data)
    sinter_isolated_initializers = .;
    *(SORT_BY_INIT_PRIORITY(.init_array.*))
    *(.init_array)
    QUAD(0)
  }
  /DISCARD/ : { *(.fini_array .fini_array.* .llvm_addrsig) }
}
