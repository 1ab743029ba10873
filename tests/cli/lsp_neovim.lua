-- The session of test_lsp_neovim.py. It looks at what Neovim shows, and sends no request itself.

local function wait_for(what, condition)
  assert(vim.wait(120000, condition, 20), 'timed out waiting for ' .. what)
end

-- The lines, from 1, that have one of optscope's hints, or a lens of a function.
local function hinted_lines()
  local lines = {}
  for _, item in ipairs(vim.lsp.inlay_hint.get({ bufnr = 0 })) do
    if vim.lsp.get_client_by_id(item.client_id).name == 'optscope' then
      assert(item.inlay_hint.label:match('^not vectorized %(alias%), %d+%.%d%% of samples'))
      table.insert(lines, item.inlay_hint.position.line + 1)
    end
  end
  return table.concat(lines, ' ')
end

local function lines_with_lenses()
  local lines = {}
  for _, item in ipairs(vim.lsp.codelens.get({ bufnr = 0 })) do
    assert(item.lens.command.title:match('^compiles in '))
    table.insert(lines, item.lens.range.start.line + 1)
  end
  table.sort(lines)
  return table.concat(lines, ' ')
end

local function wait_for_hover(line, column, patterns)
  vim.api.nvim_win_set_cursor(0, { line, column })
  wait_for('a hover with ' .. table.concat(patterns, ' and '), function()
    vim.lsp.buf.hover({ silent = true })
    if not vim.wait(5000, function() return vim.b.lsp_floating_preview ~= nil end) then
      return false
    end
    local window = vim.b.lsp_floating_preview
    local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, true)
    vim.api.nvim_win_close(window, true)
    vim.b.lsp_floating_preview = nil
    return vim.iter(patterns):all(function(each) return table.concat(lines, '\n'):match(each) end)
  end)
end

vim.lsp.config('clangd', { cmd = { 'clangd', '--background-index=false' }, filetypes = { 'c' } })
vim.lsp.enable('clangd')
vim.cmd.edit('image/image.c')
wait_for('both servers', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 2 end)
wait_for('the hint', function() return hinted_lines() == '4' end)
wait_for('the lenses', function() return lines_with_lenses() == '3 8' end)

vim.api.nvim_buf_set_lines(0, 2, 2, true, { '// Not saved yet: é😀', '// and one more line' })
wait_for('the hint to move', function() return hinted_lines() == '6' end)
wait_for('the lenses to move', function() return lines_with_lenses() == '5 10' end)
wait_for_hover(6, 11, { 'Not vectorized', 'variable' }) -- on `i`, which clangd describes

local has_chosen = false
vim.ui.select = function(items, _, choose)
  local fix = vim.iter(items):find(function(item) return item.action.title:match('^Verified: ') end)
  has_chosen = fix ~= nil
  choose(fix)
end
wait_for('the fix', function()
  vim.lsp.buf.code_action()
  return vim.wait(10000, function() return has_chosen end)
end)
vim.cmd.wall()

local build = vim.system({ 'optscope', 'record', '--', 'make', 'CC=clang-22' }, { cwd = 'image' })
assert(build:wait().code == 0)
wait_for('the hint to go', function() return hinted_lines() == '' end)
wait_for_hover(6, 2, { '%*%*Vectorized' })
