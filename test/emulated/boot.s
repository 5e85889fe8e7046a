# A 64 KiB ROM that takes an x86 processor from reset to 64 bits with AVX-512, and calls ENTRY.
        .equ    ROM, 0xf0000
        .equ    TABLES, 0x1000
        .code16
begin:  lgdtl   %cs:descriptor - begin
        xor     %eax, %eax
        mov     $TABLES, %di
        mov     $0xc00, %cx
        rep stosl
        # Maps the first 64 MiB as they are, in pages of 2 MiB.
        movl    $TABLES + 0x1003, TABLES
        movl    $TABLES + 0x2003, TABLES + 0x1000
        mov     $TABLES + 0x2000, %di
        mov     $0x83, %eax
1:      mov     %eax, (%di)
        add     $8, %di
        add     $0x200000, %eax
        cmp     $0x4000000, %eax
        jb      1b
        mov     $TABLES, %eax
        mov     %eax, %cr3
        mov     $0x40620, %eax          # XSAVE, SSE and wide addresses
        mov     %eax, %cr4
        mov     $0xc0000080, %ecx       # Long mode
        mov     $0x100, %eax
        xor     %edx, %edx
        wrmsr
        mov     $0x80000003, %eax       # Paging and protection
        mov     %eax, %cr0
        ljmpl   $8, $ROM + wide - begin

        .code64
wide:   xor     %ecx, %ecx
        mov     $0xe7, %eax             # All vector registers
        xsetbv
        mov     $0x4000000, %esp
        mov     $ENTRY, %eax
        call    *%rax

segments:
        .quad   0, 0x00209b0000000000
descriptor:
        .word   15
        .long   ROM + segments - begin

        .code16
        .org    0xfff0
        ljmp    $ROM >> 4, $0
        .org    0x10000
