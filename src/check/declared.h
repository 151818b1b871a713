// What the source says of a variable, and PTX does not: its element, its rows and its members. The source is
// read only when a finding depends on it.
#pragma once

#include "check/findings.h"

// `call_site` is an access to the variable, and names a file to look in. NULL when the declaration is not
// found. It lasts until the findings are gathered.
const WgDeclaration *wg_declaration_of(WgFindings *findings, uint32_t variable, WgCallSite call_site);

// 0 unless the variable has more than one dimension.
uint32_t wg_declared_row_bytes(const WgDeclaration *declaration);
// Whether the byte at `offset` of the variable lies between or after a struct's members.
bool wg_is_declared_padding(const WgDeclaration *declaration, uint32_t offset);
