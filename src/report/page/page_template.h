// The files of web/, joined at build time.

#ifndef WARPLINE_REPORT_PAGE_PAGE_TEMPLATE_H_
#define WARPLINE_REPORT_PAGE_PAGE_TEMPLATE_H_

namespace warpline::report {

extern const char* const kPageBeforeData;
extern const char* const kPageAfterData;

}  // namespace warpline::report

#endif  // WARPLINE_REPORT_PAGE_PAGE_TEMPLATE_H_
